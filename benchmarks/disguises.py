"""Rewriting recorded pages so that their class names give less away, as on many live sites."""

import random

from sitecluster.page.html import Element

UTILITY_NAMES = [
    *(f"{side}-{size}" for side in ("m", "mt", "mb", "p", "px", "py", "gap") for size in (1, 2, 4)),
    *("flex", "grid", "block", "hidden", "relative", "rounded", "border", "shadow", "w-full"),
    *("text-sm", "text-lg", "font-bold", "items-center", "justify-between", "bg-white"),
]


def without_body_classes(root: Element, url: str) -> None:
    for element in root.iter("html", "body"):
        element.attrib.pop("class", None)
        element.attrib.pop("id", None)


def with_utility_classes(root: Element, url: str) -> None:
    """Each class attribute becomes its own draw of utility names; a tenth of the elements get a random one."""
    noise = random.Random(url)
    draws: dict[str, str] = {}
    for element in root.iter("*"):
        names = []
        if original := element.get("class"):
            if original not in draws:
                draw = random.Random(original)
                draws[original] = " ".join(draw.sample(UTILITY_NAMES, draw.randint(2, 4)))
            names.append(draws[original])
        if noise.random() < 0.1:
            generated = f"css-{noise.getrandbits(30):x}"
            names.append(noise.choice([generated, noise.choice(UTILITY_NAMES)]))
        if names:
            element.set("class", " ".join(names))


DISGUISES = {"no body class": without_body_classes, "utility classes": with_utility_classes}
