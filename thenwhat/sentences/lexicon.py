"""The words that tell whether a stop ends a sentence, in lower case and without the stop."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Something always follows these.
PREFIXES = _words("mr mrs ms mx messrs mme mlle v vs e.g i.e cf viz n.b p.s")
# These stand before a name, but can also end a sentence: "Mill St."
TITLES = _words(
    """abp adm adv ald amb assoc asst atty benj bp br brig bro capt cdr cdre chas cllr cmdr col
    comdr comm commr cong cpl cpt dep det dir dr drs ens fr ft gen geo gov hon insp jas jno
    lieut lt maj mgr mons msgr mt ofc ofcr pfc pr pres prof pvt rep reps rev revd robt rt sec
    secy sen sens sergt sgt sig spc sr sra srta st ste supt thos treas wm"""
)
# These continue their sentence before a number or a word in lower case.
ABBREVIATIONS = _words(
    """abbr acct admin al appt approx apt assn assoc ave avg bldg blvd bros ca cit co corp dept
    dist div doz ed eds encl esp esq est etc excl ext govt hosp hr hrs hwy ibid inc incl inst intl
    jr jun lb lbs ltd mfg min mins misc mo mos mph natl oz pkg pl pt qt rd resp sec secs sq sr
    tbsp tel tsp univ vol vols wk wks yd yds yr yrs
    jan feb apr jul aug sep sept oct nov dec tue tues thu thur thurs fri
    ala ariz calif colo conn fla kan mich minn neb nev okla tenn wis wyo"""
)
# These do so before a number, and are otherwise words or too rare to tell.
NUMBER_LABELS = _words(
    """app apt art ch chap cl eq eqn eqs ex exh fig figs fol max n° no nos nr nº op p par para pg pp
    ps pt ref refs rm rte sch sect ser suppl tab tbl thm ver vol vols vv"""
)
# These are abbreviations only with a capital: "Sat. 4 May", but "He sat."
CAPITALIZED_ABBREVIATIONS = _words("mar mon wed sat sun ill mass miss ore pa wash")
# A single letter after one of these is no initial: "plan B."
LETTER_LABELS = _words(
    """a an annex answer appendix area bay block building button category channel class column
    company concourse day deck degrees door drive entrance exhibit exit figure flat form gate
    grade group hall hepatitis item key lane letter level line lot model node note option part
    phase pin plan platform point port position room route row sample schedule seat section
    sector series server side site size slot stage step suite tab table team terminal tower
    track type unit version vitamin war ward wing zone"""
)
PREPOSITIONS = _words(
    """about after around at before between by during for from in into near of on since through
    till to under until with"""
)
# With a capital, these start a sentence far more often than they continue a name.
STARTERS = PREPOSITIONS | _words(
    """a add afterward afterwards all also although an and another any anyone are as bake
    because besides boil both but can check click could cut did do does each either even
    eventually every everybody everyone everything few finally first go had has have he heat her
    here his how however i if instead is it its just last later leave let luckily make many
    maybe meanwhile mix most much my neither never next no nobody none not nothing now once one
    only or other our people perhaps please pour press put remove serve set several she should
    so some somebody someone something sometimes soon still stir such suddenly take that the
    their then there therefore these they this those though three thus today tomorrow turn two
    unfortunately unless use wait was we were what when where which while who why would yes
    yesterday yet you your"""
)
PRONOUNS = _words("i you he she it we they")
# Even in lower case, these start a new clause.
SUBJECTS = PRONOUNS | _words("there then nobody everyone the my")
# After a short word and its stop, one of these in lower case shows an unlisted abbreviation.
CONNECTIVES = PREPOSITIONS | _words("is are was were has had")
# A line that ends in one of these goes on in the next.
UNFINISHED = _words("a about an at the and but or of to with from for by his my their was were had")
SPEECH_VERBS = _words(
    """added admitted agreed announced answered argued asked asks barked bawled began begged
    bellowed blurted boomed breathed called calls challenged chanted cheered chimed chirped
    chorused commanded complained continued countered cried cries croaked declared demanded echoed
    ejaculated enquired exclaimed exclaims explained gasped groaned growled grumbled grunted hissed
    hollered howled implored inquired insisted interjected interrupted joked moaned mumbled
    murmured mused muttered objected observed offered ordered panted persisted pleaded pressed
    prompted protested queried questioned rasped remarked repeated replied replies responded
    retorted roared said sang says scoffed scolded screamed screams screeched shouted shouts
    shrieked snapped snarled sneered sobbed spluttered sputtered squeaked squealed stammered
    suggested teased thought thundered told urged ventured wailed warned whimpered whined whispered
    whispers whooped wondered wonders wrote yelled yells yelped ask say"""
)
