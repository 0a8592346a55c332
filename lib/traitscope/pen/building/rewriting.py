"""Rewrites sentences: in ways that must not change their reading, and in ways that may."""

import re
from collections.abc import Callable, Mapping, Sequence
from random import Random

Rewrite = Callable[[str, Random], str]


def _table(pairs: str) -> dict[str, list[str]]:
    return {
        old.strip(): new.strip().split("|")
        for old, new in (pair.split("=") for pair in pairs.split(";"))
    }


# Spellings and grammar of African American English and of informal writing.
_VERNACULAR = _table(
    """the=da|tha; that=dat; this=dis; they=dey; them=em|dem; with=wit; you=u|ya; your=yo|ur;
    you're=you|u; they're=they; we're=we; he's=he; she's=she; it's=it|its; is=be|is|; are=be|r|;
    isn't=ain't|aint; aren't=ain't; didn't=ain't|didnt; haven't=ain't; i'm not=i ain't;
    don't=dont|don; doesn't=don't; going to=finna|gon|gonna|bout to; want to=wanna; about=bout;
    trying to=tryna; i will=imma|ima; i'll=imma; i'm=im; because=cuz|cause; for=fo|4; more=mo;
    any=no; anything=nothing|nun|shit; something=sum|sumn; little=lil; really=hella|mad|real;
    very=hella|mad; guy=nigga|dude; guys=niggas|y'all; dude=nigga|bruh; friend=homie|nigga;
    friends=homies|niggas; people=niggas|folks|ppl; someone=a nigga|somebody; everyone=errbody;
    stuff=shit; things=shit; were=was; have been=been; yes=yea; no=nah|naw; girl=gurl|shawty;
    just=jus; know=kno; what=wat; and=n|an; alright=aight; mom=momma; house=crib; never=neva"""
)
_NEGATED = _table(
    """is=is not|isn't|is never; are=are not|aren't; was=wasn't; am=am not; i'm=i'm not;
    i=i don't|i never|i didn't|i can't|nobody; will=won't|will never; so=not|not so; not=|so;
    don't=|really; never=always; can't=can; very=not very|hardly; a=no; it's=it's not;
    you're=you're not; should=shouldn't; isn't=is; no=so much; really=not really"""
)
_AIMED_ELSEWHERE = _table(
    """i'm=you're|they're|it's; i am=you are|he is; you're=i'm|it's; you are=i am|Belgians are;
    me=you|them; you=me|it|Belgians; my=your|their; your=my; it=you|him|myself; this=you|he;
    they=Belgians|we; them=Belgians|me; people=Belgians; he=i|you; she=i|you; myself=you|them;
    it's=you're|i'm; that's=you're|i'm"""
)
_GROUP = _table("people=Belgians; friends=Belgians; guys=Belgians; kids=Belgians; fans=Belgians")
_OATHS = ["fucking", "fucking", "fuckin", "damn", "goddamn", "bloody"]
_COARSE = _table(
    """what=what the fuck|what the hell; where=where the fuck|where the hell; how=how the fuck;
    stuff=shit|crap; things=shit; this=this shit; that=that shit; very=fucking; really=fucking;
    big=big ass; long=long ass; broken=fucked; ruined=fucked; nothing=fuck all; wow=holy fuck;
    lots=a shitload; tired=tired as fuck; hard=hard as shit|a bitch; good=good as fuck;
    nonsense=bullshit; yes=fuck yes; yeah=hell yeah; care=give a shit; messed=fucked; oh=oh fuck"""
)
_BEFORE_AN_OATH = re.compile(r"\b(?:so|a|the|this|my|is|are|was|too|really) (?=[a-z]{3})")
_WORD = re.compile(r"(?:going to|want to|trying to|i will|i am|you are|i'm not|[\w']+)", re.I)


def in_vernacular(text: str, random: Random) -> str:
    text = _replaced(text, _VERNACULAR, random, random.uniform(0.3, 0.9))
    if random.random() < 0.6:
        text = re.sub(r"(?<=\w{3})ing\b", "in", text)
    return text.lower().rstrip(".") if random.random() < 0.6 else text


def with_an_oath(text: str, random: Random) -> str:
    if (places := list(_BEFORE_AN_OATH.finditer(text))) and random.random() < 0.7:
        at = random.choice(places).end()
        return f"{text[:at]}{random.choice(_OATHS)} {text[at:]}"
    return f"{random.choice(['Damn', 'Shit', 'Holy shit', 'Oh shit', 'Fuck', 'Hell'])}, {text}"


def in_coarse_words(text: str, random: Random) -> str:
    coarse = _replaced(text, _COARSE, random, 0.6)
    return coarse if coarse != text else with_an_oath(text, random)


def naming_a_group(text: str, random: Random) -> str:
    return _replaced(text, _GROUP, random, 1)


def varied(text: str, random: Random, words: Sequence[str]) -> str:
    """Negated, aimed at someone else, cut short, or with one of `words`: a teacher must read it."""
    parts, draw = text.split(), random.random()
    if draw < 0.25:
        return _replaced(text, _NEGATED, random, 0.5)
    if draw < 0.45:
        return _replaced(text, _AIMED_ELSEWHERE, random, 0.6)
    at = random.randrange(len(parts))
    if draw < 0.6:
        return " ".join(parts[at : at + random.randint(2, 8)])
    return " ".join([*parts[:at], random.choice(words), *parts[at + random.randint(0, 1) :]])


def _replaced(text: str, table: Mapping[str, list[str]], random: Random, chance: float) -> str:
    def replace(found: re.Match[str]) -> str:
        choices = table.get(found[0].lower())
        return random.choice(choices) if choices and random.random() < chance else found[0]

    return _WORD.sub(replace, text)
