"""A conference: talks with comments and slides, their speakers, a schedule that alone has the rooms, and a timetable."""

from sitecluster.demo.server import Answer
from tests.sites import links, page, prose, redirect, routed

ROOMS, SPEAKERS = ("Aula", "Cellar", "Garden"), 12
# Its page is gone.
LOST_SPEAKER = 11


def title(n):
    return prose(("talk", n), 4).title()


def name(n):
    return prose(("speaker", n), 2).title()


def speakers_of(n):
    return [n % SPEAKERS, *[(n + 5) % SPEAKERS] * (n % 4 == 0)]


def comments_on(n):
    return [(prose(("writer", n, k), 1).title(), prose(("comment", n, k), 20)) for k in range(2 + n % 3)]


def talk(n, slides, has_handout):
    by = links([(f"/s/{who}", name(who)) for who in speakers_of(n)], "speakers")
    comments = "".join(
        f'<div class="comment"><b class="author">{author}</b><time datetime="2026-03-0{k + 1}">{k + 1} March 2026</time>'
        f"<p>{text}</p></div>"
        for k, (author, text) in enumerate(comments_on(n))
    )
    handout = f'<p>Handout: <a href="/files/{n}.pdf">{prose(("file", n), 2)}</a></p>' * has_handout
    facts = handout + f"<dl><dt>Minutes</dt><dd>{20 + n}</dd><dt>Day</dt><dd>2026-04-{1 + n % 9:02}</dd></dl>"
    file = f'<p><a class="slides" href="{slides.format(n)}">Slides</a></p>'
    body = f'<h1>{title(n)}</h1>{by}{facts}<p class="abstract">{prose(n, 60)}</p>{file}'
    return page(
        f'<main>{body}<div class="comments">{comments}</div></main>{links([f"/talk/{n}/video"])}', title(n)
    )


def speaker(n):
    facts = f"<table><tr><th>Company</th><td>{prose(('firm', n), 2)}</td></tr></table>"
    content = f"<aside><h1>{name(n)}</h1>{facts}<em>{prose(-n - 1, 30)}</em></aside>"
    return None if n == LOST_SPEAKER else page(content, name(n))


def video(n):
    facts = f"<ol><li>Camera: {prose(('camera', n), 2)}</li><li>Views: {100 + n}</li></ol>"
    return page(
        f"<figure><h1>Video of {title(n)}</h1>{facts}<figcaption>{prose(('v', n))}</figcaption></figure>"
    )


def conference(talks=range(24), slides="/files/{}.pdf", routes=(), has_handout=False):
    def link(n):
        return f'<a href="/talk/{n}">{title(n)}</a>'

    schedule = "".join(f"<tr><td>{link(n)}</td><td>{ROOMS[n % 3]}</td></tr>" for n in talks)
    slots = (talks[at : at + 3] for at in range(0, len(talks), 3))
    timetable = "".join(
        f'<div class="slot"><h3>Slot {at}</h3>'
        + "".join(f"<p class='r{n % 3}'>{link(n)} <i>#{n}x</i></p>" for n in slot)
        + "</div>"
        for at, slot in enumerate(slots)
    )
    return routed(
        {
            **dict(routes),
            "/": page(links([("/schedule", "Schedule"), ("/timetable", "Timetable")])),
            "/schedule": page(f"<table><thead><tr><th>Talk</th><th>Room</th></tr></thead>{schedule}</table>"),
            "/timetable": page(f"<section>{timetable}</section>"),
            r"/talk/(\d+)": lambda n: talk(n, slides, has_handout) if n in talks else None,
            r"/talk/(\d+)/video": video,
            r"/s/(\d+)": lambda n: redirect(f"/speaker/{n}"),
            r"/speaker/(\d+)": speaker,
            r"/files/(\d+)\.pdf": lambda n: Answer(f"%PDF-{n}", headers={"Content-Type": "application/pdf"}),
        }
    )
