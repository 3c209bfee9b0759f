"""The scripts that are run in a page in the browser."""

# Resolves once the document has stood still for a while; load states say nothing of later script work.
SETTLED = """([quiet, longest]) => new Promise(done => {
    let timer = setTimeout(done, quiet);
    setTimeout(done, longest);
    new MutationObserver(() => { clearTimeout(timer); timer = setTimeout(done, quiet); })
        .observe(document, {childList: true, subtree: true, characterData: true});
})"""
_MARKED = "'[data-method], [data-turbo-method], [data-confirm], [data-turbo-confirm], [hx-confirm]'"
_CURRENT = "'[aria-current]:not([aria-current=false]), [class*=active i], [class*=current i]'"
# It notes the page's links before a search, by which the results are told from them.
NOTE_FRAME = "() => { window.siteclusterFrame = new Set(document.links); }"
# Of the controls that turn a page, it presses the one nearest to the results. None may send another form.
# A pager with no word for the next page has the number after that of the page which it marks as current.
CLICK_NEXT = """([words, boxSelector, isScripted]) => {
    const rows = isScripted ? [...window.siteclusterLists.values()].filter(list => list.rows[0].isConnected) : [];
    const links = [...document.links].filter(link => !window.siteclusterFrame?.has(link));
    const results = [...links, ...rows.flatMap(list => list.rows)];
    const distance = control => {
        let steps = 0;
        for (let at = control; at && !results.some(link => link !== control && at.contains(link)); at = at.parentElement) steps++;
        return steps;
    };
    const isOwn = form => boxSelector && !!form.querySelector(boxSelector);
    const saysNext = control => control.rel === 'next' || [control.textContent, control.getAttribute('aria-label') || '']
        .some(text => new RegExp(words, 'i').test(text.trim()));
    const number = element => /^\\s*\\d+\\s*$/.test(element.textContent) ? +element.textContent : NaN;
    const hasNextNumber = control => number(control) > 1 &&
        [...control.closest('[class*=pagin i], [class*=pager i]:not(a, button, li)')?.querySelectorAll(CURRENT) ?? []]
            .some(current => number(current) + 1 === number(control));
    const controls = [...document.querySelectorAll('a, button')].filter(control =>
        !control.disabled && control.getAttribute('aria-disabled') !== 'true' && control.offsetParent &&
        !(control.form && !isOwn(control.form)) && !control.matches(MARKED) &&
        !(isScripted && /^(?!#|javascript:)./.test(control.getAttribute('href') || '')));
    const nearest = test => controls.filter(test).sort((a, b) => distance(a) - distance(b))[0];
    const next = results.length && (nearest(saysNext) || nearest(hasNextNumber));
    if (next) next.click();
    return !!next;
}""".replace("MARKED", _MARKED).replace("CURRENT", _CURRENT)
# It keeps the page's forms from being sent, but for the one with the search box, and gives their addresses.
LOCK_FORMS = """boxSelector => {
    const isOwn = form => boxSelector && !!form.querySelector(boxSelector);
    if (!window.siteclusterLocked) {
        window.siteclusterLocked = true;
        addEventListener('submit', event => {
            if (!isOwn(event.target)) { event.preventDefault(); event.stopImmediatePropagation(); }
        }, true);
        const submit = HTMLFormElement.prototype.submit;
        HTMLFormElement.prototype.submit = function () { if (isOwn(this)) submit.call(this); };
    }
    return [...document.forms].filter(form => !isOwn(form) && form.getAttribute('action'))
        .map(form => new URL(form.getAttribute('action'), document.baseURI).href);
}"""
CLICK_BESIDE = """box => {
    const next = box.nextElementSibling;
    const button = box.form?.querySelector('button, [type=submit]') || (next?.matches('button, [type=button]') && next);
    if (button) button.click();
}"""
# Some lists drop the rows that leave the screen. This notes the links and rows so far, and returns their number.
# A list is an element with like children. It is known by its path, since a script may replace it.
# A list and its pager may share a path. More holders with one path are the rows of a list themselves.
NOTE_ROWS = """() => {
    const links = window.siteclusterLinks ??= new Map(), lists = window.siteclusterLists ??= new Map();
    for (const link of document.querySelectorAll('a[href]')) links.set(link.href, link.textContent.trim());
    const kind = element => element.localName + '.' + (element.classList[0] || '').replace(/\\d/g, '');
    const path = element => element ? path(element.parentElement) + '/' + kind(element) : '';
    const holders = new Set([...document.querySelectorAll('body :nth-child(3)')].map(row => row.parentElement));
    const keyed = [...Map.groupBy(holders, path)].flatMap(([key, like]) => like[2] ? [] : like.map((holder, at) => [key + at, holder]));
    for (const [key, holder] of keyed) {
        const [rows] = [...Map.groupBy(holder.children, kind).values()].sort((a, b) => b.length - a.length);
        if (rows.length < 3) continue;
        const kept = lists.get(key)?.kept ?? new Map(), hrefs = rows.map(row => row.querySelector('a[href]')?.href);
        const names = new Set(hrefs).size === rows.length ? hrefs : [];
        const named = rows.map((row, at) => [names[at] || row.textContent.trim(), row]).filter(([name]) => name);
        for (const [name, row] of named) kept.set(name, row.cloneNode(true));
        lists.set(key, {kept, rows, dropped: kept.size - new Map(named).size});
    }
    return links.size + [...lists.values()].reduce((sum, list) => sum + list.kept.size, 0);
}"""
SELECTOR_OF = """box => {
    box.dataset.sitecluster = '';
    return box.name ? `[name="${CSS.escape(box.name)}"]` : '[data-sitecluster]';
}"""
LINKS = "() => [...document.links].map(link => link.href)"
NOTED_LINKS = "() => [...window.siteclusterLinks.keys()].slice(0, 2000)"
# The blocks around a list change with it, and are no list.
RESTORE_ROWS = """() => {
    const lists = [...window.siteclusterLists.values()].filter(list => list.dropped >= 3 && list.rows[0].isConnected);
    const holds = (outer, inner) => inner.kept.size > outer.kept.size && outer.rows.some(row => row.contains(inner.rows[0]));
    for (const {kept, rows} of lists.filter(outer => !lists.some(inner => holds(outer, inner)))) {
        rows[0].before(...kept.values());
        rows.forEach(row => row.remove());
    }
    const links = window.siteclusterLinks, shown = new Set([...document.links].map(link => link.href));
    for (const [href, textContent] of links) if (!shown.has(href))
        document.body.append(Object.assign(document.createElement('a'), {href, textContent}));
    return [...links];
}"""
# It scrolls all that can be, presses "load more", and returns whether it did either. A form is never sent.
# A list that dropped rows after a jump is gone through again, a screen at a time.
ASK_FOR_MORE = """async words => {
    const note = NOTE_ROWS, drawn = () => new Promise(done => requestAnimationFrame(() => setTimeout(done, 20)));
    let acted = false;
    for (const box of [document.scrollingElement, ...document.querySelectorAll('div, ul, main, section, tbody')]) {
        if (!box || box.scrollHeight - box.scrollTop <= box.clientHeight + 1) continue;
        const before = box.scrollTop;
        box.scrollTop = box.scrollHeight;
        const end = box.scrollTop, shown = [...window.siteclusterLists.values()].filter(list => box.contains(list.rows[0]));
        if (end === before) continue;
        acted = true;
        const texts = shown.map(list => list.rows[0].textContent);
        await drawn();
        if (shown.every((list, at) => list.rows[0].isConnected && list.rows[0].textContent === texts[at])) continue;
        for (let top = before, screens = 0; top < end && screens < 200; screens++) {
            box.scrollTop = top += box.clientHeight * 0.8;
            await drawn();
            note();
        }
    }
    const more = [...document.querySelectorAll('button, a, [role=button], input[type=button]')].findLast(control =>
        !control.disabled && control.offsetParent && !(control.form && control.type === 'submit') &&
        !control.matches(MARKED) &&
        !/^(?!#|javascript:)./.test(control.getAttribute('href') || '') &&
        new RegExp(words, 'i').test((control.textContent || control.value || '').trim()));
    more?.click();
    return acted || !!more;
}""".replace("MARKED", _MARKED).replace("NOTE_ROWS", NOTE_ROWS)
# A page's HTML leaves shadow roots out, so each host gets what it shows as its own children.
OPEN_SHADOWS = """() => {
    const inert = document.implementation.createHTMLDocument();
    const shown = node => {
        if (node.localName === 'slot' && node.assignedNodes().length) return node.assignedNodes().flatMap(shown);
        const copy = inert.importNode(node, false);
        for (const child of (node.shadowRoot || node).childNodes) copy.append(...shown(child));
        return [copy];
    };
    const hosts = [...document.querySelectorAll('*')].filter(element => element.shadowRoot);
    for (const host of hosts.filter(host => !hosts.some(outer => outer !== host && outer.contains(host)))) {
        const parts = [...host.shadowRoot.childNodes].flatMap(shown);
        for (const part of parts) part.querySelectorAll?.('script').forEach(script => script.remove());
        host.replaceChildren(...parts.filter(part => part.localName !== 'script'));
    }
}"""
