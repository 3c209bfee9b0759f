"""The words by which links and buttons say what they do, in the web's main languages.

Entries are separated by spaces, and the words of one entry by hyphens. Case and accents do not matter.
"""

LOGOUT = """
log-out log-off sign-out sign-off log-me-out sign-me-out end-session session-end destroy-session session-destroy
abmelden abmeldung ausloggen deconnexion deconnecter se-deconnecter me-deconnecter deconnectez-vous cerrar-sesion
cerrar-la-sesion desconectar desconectarse desconexion terminar-sessao encerrar-sessao disconnetti disconnettiti
uitloggen afmelden wyloguj wyloguj-sie wylogowanie odhlasit odhlasit-se odhlaseni logga-ut logg-ut log-ud
kirjaudu-ulos kijelentkezes deconectare cikis-yap oturumu-kapat dang-xuat выйти вийти αποσυνδεση ログアウト サインアウト
退出登录 登出 注销 로그아웃 ออกจากระบบ تسجيل-الخروج התנתק התנתקות लॉग-आउट
"""

# They change something whatever they stand beside.
SELF_CONTAINED = """
unsubscribe place-order mark-read mark-as-read mark-all-read mark-all-as-read mark-forums-read abbestellen
desabonner se-desabonner desinscrire se-desinscrire darse-de-baja descadastrar disiscriviti uitschrijven
wypisz-sie отписаться 配信停止 退会する 退订 取消订阅 구독-취소
"""

# They are commands, and seldom anything else.
VERBS = """
delete remove destroy trash purge erase cancel revoke discard deactivate disable terminate unwatch unfollow unlike
unstar unlink unpublish upvote downvote vote-up vote-down rollback revert reorder order-again withdraw disconnect
buy-now logout exit quit
loschen loeschen entfernen stornieren kundigen kuendigen widerrufen deaktivieren leeren
supprimer suppression effacer retirer annuler resilier vider desactiver
eliminar borrar quitar cancelar anular vaciar desactivar salir excluir apagar remover esvaziar sair
elimina eliminare cancella rimuovi annulla svuota disdici esci verwijder verwijderen annuleer annuleren opzeggen
usun anuluj wyczysc smazat odstranit odebrat zrusit ta-bort radera avboka slet slett fjern poista peruuta torles
sterge anuleaza sil kaldir iptal iptal-et cikis hapus batalkan keluar xoa huy
удалить отменить очистить выход видалити скасувати διαγραφη ακυρωση
削除 キャンセル 取り消す 取り消し 取消 解約 退会 删除 刪除 移除 清空 退出 삭제 취소 탈퇴 ลบ ยกเลิก حذف إلغاء ازالة מחק הסר ביטול हटाएं
"""

# They are also nouns or the names of ordinary pages.
WEAK_VERBS = """
add del rm move update change clear empty reset set make toggle mark accept approve reject decline confirm enable
activate close archive restore publish like dislike vote follow subscribe favorite favourite bookmark flag join
leave pay renew pause resend save ban hide pin lock rate redeem apply duplicate
end stop extend return reserve claim send invite thank thanks mute unmute unblock unlock reopen resolve dismiss skip
complete switch generate regenerate increase decrease rsvp attend enrol enroll star
hinzufugen hinzufuegen legen andern bestatigen merken folgen abstimmen bewerten abonnieren markieren verlangern
beenden ende storno speichern annehmen ablehnen melden sperren pausieren reservieren aktivieren zurucksetzen
ajouter ajout valider confirmer voter suivre abonner marquer accepter refuser signaler renouveler prolonger
terminer fin fermer suspendre activer archiver aimer enregistrer annulation
anadir agregar confirmar votar seguir suscribir suscribirse marcar aceptar rechazar denunciar renovar guardar cerrar
pausar activar archivar dejar baja me-gusta adicionar incluir curtir salvar aceitar recusar encerrar assinar avaliar
aggiungi conferma vota segui iscriviti segna accetta rifiuta segnala rinnova salva chiudi sospendi attiva mi-piace
toevoegen voeg zet bevestigen stem volgen markeer opslaan bewaar verlengen stoppen dodaj glosuj obserwuj oznacz potwierdz
zapisz polub pridat hlasovat sledovat lagg-till ekle begen onayla takip tambah them
добавить подтвердить голосовать проголосовать оценить подписаться отметить пометить сохранить поблагодарить
пожаловаться продлить закрыть принять отклонить додати
追加 入れる いいね フォロー 投票 登録 解除 既読 加入 添加 确认 点赞 关注 收藏 담기 추가 좋아요 팔로우 أضف הוסף
"""

BASKETS = """
cart basket bag trolley wish-list watch-list compare comparison favorites favourites shopping-cart warenkorb
einkaufswagen merkzettel merkliste wunschliste закладки bookmarks verlanglijst verlanglijstje mandje panier favoris carrito cesta favoritos
carrinho sacola carrello
preferiti winkelwagen winkelmand winkelmandje koszyk koszyka kosik kosiku varukorg varukorgen kurv ostoskori sepet sepete
keranjang gio-hang корзина корзину корзины кошик избранное カート かご お気に入り 购物车 購物車 장바구니 السلة
"""

# The parts of a site that belong to one visitor.
PERSONAL = """
account my-account my profile settings preferences admin dashboard order subscription booking reservation
address payment payment-method card message inbox notification session member customer user checkout appointment
loan sitzung reservierung sesion sessao sessione konto mein-konto kundenkonto bestellung bestellungen buchung
adresse adressen abo einstellungen compte mon-compte
commande abonnement profil cuenta mi-cuenta pedido reserva direccion direcciones suscripcion perfil conta minha-conta
endereco assinatura ordine ordini prenotazione indirizzo profilo bestelling adres zamowienie zamowienia ucet
objednavku hesap hesabim siparis siparisi pesanan akun don-hang заказ аккаунт адрес подписку профиль замовлення
注文 予約 アカウント 住所 订单 訂單 账户 地址 주문 예약 계정 الطلب الحساب
"""

# What a command is given.
THINGS = """
item product post comment entry file photo image review topic thread draft list line row record all everything
default primary plan membership key token device friend alert task ticket note ad listing special action now
ajax do artikel produkt eintrag beitrag kommentar alle alles jetzt mein meine article produit annonce tout articulo
producto comentario todo produto articolo prodotto
товар запись все из в から を に する 商品 この 到 하기 에 إلى من
"""

# These count only after the verb, or "analog-out" would be read as "an a logout".
SMALL_WORDS = """
this the to from as an me your it up down for den die das dem diesen zum zur in aus vom auf le la les du de au ce cet
cette mon ma mes l el al mi este esta ao a da minha meu o il dal nel uit van het z ze i ke vao
"""

INTO = "to into in auf dans au al ao nel op do ke vao в"

LOGIN = """
log-in log-on sign-in sign-on anmelden anmeldung einloggen connexion se-connecter connectez-vous identifiez-vous
iniciar-sesion inicia-sesion inicie-sesion ingresar acceder acceso entrar iniciar-sessao accedi accesso inloggen
aanmelden zaloguj zaloguj-sie logowanie prihlasit prihlasit-se prihlaseni logga-in logg-inn log-ind kirjaudu
bejelentkezes autentificare giris giris-yap masuk dang-nhap войти войдите вход авторизация увійти συνδεση
ログイン サインイン 登录 登入 로그인 เข้าสู่ระบบ تسجيل-الدخول התחברות
"""

# Below these, a word names what a page explains.
REFERENCE = """
doc docs documentation manual manuals man reference ref help faq guide guides tutorial tutorials howto kb glossary
dictionary commands functions methods search handbuch hilfe aide manuel ayuda ajuda guida
"""

# Below these, a word is more likely a page's name than a command.
CATALOGUE = """
product products p item items article articles news blog wiki tag tags category categories topic topics word
book books song songs movie movies film produkt produit producto produto prodotto artikel noticias actualites
"""
