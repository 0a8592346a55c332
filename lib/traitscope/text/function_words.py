"""English closed-class words, with their usual spellings online. The classes are model-labelled."""

_CLASSES = {
    "i": "i me my mine myself i'm i've i'll i'd im ive",
    "we": "we us our ours ourselves we're we've we'll we'd let's",
    "you": """you your yours yourself yourselves you're you've you'll you'd youre youve youll u ur
        ya y'all yall""",
    "she_he": "he him his himself she her hers herself he's he'll he'd she's she'll she'd hes shes",
    "they": "they them their theirs themselves they're they've they'll they'd theyre em",
    "impersonal": """it its itself it's it'll this that these those that's thats anybody anyone
        anything everybody everyone everything somebody someone something there there's theres
        here""",
    "question": "who whom whose what which when where why how whoever whatever whenever whats",
    "article": "a an the",
    "preposition": """about above across after against along among around as at before behind below
        beneath beside between beyond by despite down during except for from in inside into near of
        off on onto out outside over per since through throughout till to toward towards under until
        up upon via with within without""",
    "auxiliary": """am is are was were be been being have has had having do does did doing will
        would shall should can could may might must ought gonna wanna gotta""",
    "conjunction": """and but or so because cause cuz although though if unless while whereas
        whether than then however also""",
    "negation": """no not never none nobody nothing nowhere neither nor cannot ain't aren't can't
        couldn't didn't doesn't don't hadn't hasn't haven't isn't shouldn't wasn't weren't won't
        wouldn't aint arent cant couldnt didnt doesnt dont hadnt hasnt havent isnt shouldnt wasnt
        werent wont wouldnt""",
    "quantifier": """all any both each either enough every few less least many more most much other
        another several some such""",
    "degree": "very too just only even quite rather",
}

CLASSES = {name: tuple(words.split()) for name, words in _CLASSES.items()}
FUNCTION_WORDS = frozenset(word for words in CLASSES.values() for word in words)
