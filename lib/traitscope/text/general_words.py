"""Content words that turn up whatever a post is about. The list is model-labelled.

A word stands for its inflections.
"""

_CLASSES = {
    "verbs": """get got go come make take give put keep let see saw look know think say tell ask
        want need try use find feel felt seem mean happen become begin start stop end leave left
        stay bring turn call talk speak hear mention guess suppose believe agree realize realise
        understand wonder remember forget wait hope wish like love hate thank continue include
        ensure provide allow consider tend depend expect assume imagine notice sound matter help
        join share check add show follow set hold reach receive remain deserve care decide
        finish miss spend""",
    "nouns": """thing stuff way lot bit kind sort type part people person guy folk dude man time day
        week month year hour minute today tonight tomorrow yesterday morning night point fact case
        reason example idea one two three four five six seven eight nine ten hundred thousand half
        couple ton first second third""",
    "adjectives": """good better best bad worse worst great nice fine cool awesome amazing big small
        little long huge new old last next different similar sure able right wrong real true whole
        certain possible important hard easy ready full proud glad own usual entire""",
    "adverbs": """really actually probably maybe perhaps definitely basically literally honestly
        usually generally especially exactly simply totally completely absolutely seriously pretty
        kinda sorta almost always often sometimes ever still already yet again now soon later ago
        back away well else anyway anymore instead far together forward finally currently recently
        apparently obviously likely mostly super anywhere somewhere everywhere somehow twice once
        ahead""",
    "chat": """lol lmao lmfao omg haha hahaha hehe yeah yea yes yep yup nope nah ok okay oh ah aw
        aww hey hi hello wow hmm ugh yay um uh huh please pls plz thx sorry btw tbh imo idk etc rt
        amp tho til bout dont gon wanna dunno coz cos cus da dat wat th st nd rd pm ll ve re edit no
        ha yo soo goin nite blah oof ikr ppl http https www com""",
}

GENERAL_WORDS = frozenset(word for words in _CLASSES.values() for word in words.split())
