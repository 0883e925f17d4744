"""Write `pairs.tsv`: English sentences and their German translations, from a small grammar."""

import random
from pathlib import Path
from typing import NamedTuple

ROWS = 3000


def table(text: str) -> list[list[str]]:
    return [entry.strip().split("|") for entry in text.split(";")]


# English, its plural, gender, German, its plural, and the singular outside the nominative where that differs.
PEOPLE = table("""man|men|m|Mann|Männer; woman|women|f|Frau|Frauen; child|children|n|Kind|Kinder;
    boy|boys|m|Junge|Jungen|Jungen; girl|girls|n|Mädchen|Mädchen; teacher|teachers|m|Lehrer|Lehrer;
    student|students|m|Student|Studenten|Studenten; cook|cooks|m|Koch|Köche; doctor|doctors|m|Arzt|Ärzte;
    aunt|aunts|f|Tante|Tanten; sister|sisters|f|Schwester|Schwestern; guest|guests|m|Gast|Gäste;
    tourist|tourists|m|Tourist|Touristen|Touristen; queen|queens|f|Königin|Königinnen; baker|bakers|m|Bäcker|Bäcker""")
ANIMALS = table("""dog|dogs|m|Hund|Hunde; cat|cats|f|Katze|Katzen; horse|horses|n|Pferd|Pferde;
    bird|birds|m|Vogel|Vögel; goat|goats|f|Ziege|Ziegen; sheep|sheep|n|Schaf|Schafe; bear|bears|m|Bär|Bären|Bären""")
THINGS = table("""ball|balls|m|Ball|Bälle; book|books|n|Buch|Bücher; bag|bags|f|Tasche|Taschen; hat|hats|m|Hut|Hüte;
    chair|chairs|m|Stuhl|Stühle; lamp|lamps|f|Lampe|Lampen; bicycle|bicycles|n|Fahrrad|Fahrräder;
    bottle|bottles|f|Flasche|Flaschen; picture|pictures|n|Bild|Bilder; basket|baskets|m|Korb|Körbe;
    jacket|jackets|f|Jacke|Jacken; umbrella|umbrellas|m|Schirm|Schirme; shirt|shirts|n|Hemd|Hemden""")
CHARACTER = table("""young|jung; old|alt; tired|müd; happy|glücklich; small|klein; hungry|hungrig; sad|traurig;
    friendly|freundlich; clever|klug; quiet|ruhig""")
LOOKS = table("""red|rot; blue|blau; green|grün; yellow|gelb; black|schwarz; white|weiß; new|neu; old|alt; big|groß;
    small|klein; heavy|schwer; cheap|billig""")
# English base and past; German third person singular, infinitive, participle, and any separable prefix.
ALONE = table("""sleep|slept|schläft|schlafen|geschlafen; wait|waited|wartet|warten|gewartet;
    play|played|spielt|spielen|gespielt; sing|sang|singt|singen|gesungen; work|worked|arbeitet|arbeiten|gearbeitet;
    dance|danced|tanzt|tanzen|getanzt; laugh|laughed|lacht|lachen|gelacht; read|read|liest|lesen|gelesen""")
WITH_THING = table("""buy|bought|kauft|kaufen|gekauft; sell|sold|verkauft|verkaufen|verkauft;
    find|found|findet|finden|gefunden; carry|carried|trägt|tragen|getragen; hold|held|hält|halten|gehalten;
    hide|hid|versteckt|verstecken|versteckt; lose|lost|verliert|verlieren|verloren;
    choose|chose|wählt|wählen|gewählt|aus; unpack|unpacked|packt|packen|gepackt|aus""")
WITH_BEING = table("""see|saw|sieht|sehen|gesehen; hear|heard|hört|hören|gehört;
    draw|drew|zeichnet|zeichnen|gezeichnet; watch|watched|beobachtet|beobachten|beobachtet;
    wake|woke|weckt|wecken|geweckt|auf""")
WITH_DATIVE = table("""help|helped|hilft|helfen|geholfen; thank|thanked|dankt|danken|gedankt;
    answer|answered|antwortet|antworten|geantwortet""")
WITH_BOTH = table("""give|gave|gibt|geben|gegeben; show|showed|zeigt|zeigen|gezeigt;
    send|sent|schickt|schicken|geschickt""")
PLACES = table("""in the park|im Park; in the garden|im Garten; in the kitchen|in der Küche;
    at the market|auf dem Markt; on the beach|am Strand; at the station|am Bahnhof; behind the house|hinter dem Haus;
    in the forest|im Wald; on the bridge|auf der Brücke; by the river|am Fluss;
    in front of the school|vor der Schule""")
TIMES = table("Today|Heute; On Monday|Am Montag; On Friday|Am Freitag; In the evening|Am Abend; Sometimes|Manchmal")
MODALS = table("can|can|kann|können; must|must|muss|müssen; wants to|want to|will|wollen")
COUNTS = table("two|zwei; three|drei; four|vier; many|viele")

# By case, for masculine, feminine, neuter and plural.
NOMINATIVE, ACCUSATIVE, DATIVE = range(3)
DEFINITE = table("der|die|das|die; den|die|das|die; dem|der|dem|den")
INDEFINITE = table("ein|eine|ein; einen|eine|ein; einem|einer|einem")
AFTER_DEFINITE = table("e|e|e|en; en|e|e|en; en|en|en|en")
AFTER_INDEFINITE = table("er|e|es|e; en|e|es|e; en|en|en|en")


class Phrase(NamedTuple):
    en: str
    de: str
    plural: bool


def noun_phrase(rng: random.Random, nouns: list[list[str]], case: int, definite: bool = False) -> Phrase:
    en, en_plural, gender, de, de_plural, *oblique = rng.choice(nouns)
    plural, definite = rng.random() < 0.25, definite or rng.random() < 0.5
    form = 3 if plural else "mfn".index(gender)
    if plural:
        en, de = en_plural, de_plural + "n" * (case == DATIVE and not de_plural.endswith("n"))
    elif oblique and case != NOMINATIVE:
        de = oblique[0]
    if rng.random() < 0.35:
        adjective = rng.choice(LOOKS if nouns is THINGS else CHARACTER)
        ending = (AFTER_DEFINITE if definite else AFTER_INDEFINITE)[case][form]
        en, de = f"{adjective[0]} {en}", f"{adjective[1]}{ending} {de}"
    if definite:
        first = ["the", DEFINITE[case][form]]
    else:
        first = rng.choice(COUNTS) if plural else ["an" if en[0] in "aeiou" else "a", INDEFINITE[case][form]]
        first = [first[0], "vielen" if first[1] == "viele" and case == DATIVE else first[1]]
    return Phrase(f"{first[0]} {en}", f"{first[1]} {de}", plural)


def predicate(rng: random.Random, negated: bool) -> tuple[list[str], str, str]:
    """A verb, and what follows it in English and in German. A negated object is definite, so no `kein` is due."""
    verbs = rng.choices([ALONE, WITH_THING, WITH_BEING, WITH_DATIVE, WITH_BOTH], [3, 4, 3, 1, 1])[0]
    objects = []
    if verbs is WITH_DATIVE or verbs is WITH_BOTH:
        objects.append(noun_phrase(rng, PEOPLE, DATIVE, negated or verbs is WITH_BOTH))
    if verbs is not ALONE and verbs is not WITH_DATIVE:
        objects.append(noun_phrase(rng, PEOPLE + ANIMALS if verbs is WITH_BEING else THINGS, ACCUSATIVE, negated))
    en, de = [phrase.en for phrase in objects], [phrase.de for phrase in objects] + ["nicht"] * negated
    if verbs is not WITH_BOTH and rng.random() < (0.9 if verbs is ALONE else 0.25):
        place = rng.choice(PLACES)
        en.append(place[0])
        # A place stands before an indefinite object, and after a definite one.
        de.insert(len(de) if not objects or objects[0].en.startswith("the ") else 0, place[1])
    return rng.choice(verbs), " ".join(en), " ".join(de)


def third_person(verb: str) -> str:
    if verb.endswith("y") and verb[-2] not in "aeiou":
        return verb[:-1] + "ies"
    return verb + ("es" if verb.endswith("ch") else "s")


def sentence(rng: random.Random) -> tuple[str, str]:
    form = rng.choices(["plain", "time", "negated", "question", "past", "modal", "that"], [5, 2, 2, 2, 2, 2, 1])[0]
    who = noun_phrase(rng, PEOPLE, NOMINATIVE, definite=form == "negated")
    (base, past, singular, infinitive, participle, *rest), en, de = predicate(rng, form == "negated")
    prefix = "".join(rest)
    does, present, finite = ("do", base, infinitive) if who.plural else ("does", third_person(base), singular)
    time, modal = rng.choice(TIMES), rng.choice(MODALS)
    english, german = {
        "plain": (f"{who.en} {present} {en}", f"{who.de} {finite} {de} {prefix}"),
        "time": (f"{time[0]} {who.en} {present} {en}", f"{time[1]} {finite} {who.de} {de} {prefix}"),
        "negated": (f"{who.en} {does} not {base} {en}", f"{who.de} {finite} {de} {prefix}"),
        "question": (f"{does} {who.en} {base} {en}", f"{finite} {who.de} {de} {prefix}"),
        "past": (f"{who.en} {past} {en}", f"{who.de} {'haben' if who.plural else 'hat'} {de} {prefix}{participle}"),
        "modal": (
            f"{who.en} {modal[who.plural]} {base} {en}",
            f"{who.de} {modal[2 + who.plural]} {de} {prefix}{infinitive}",
        ),
        "that": (f"I know that {who.en} {present} {en}", f"Ich weiß, dass {who.de} {de} {prefix}{finite}"),
    }[form]
    mark = "?" if form == "question" else "."
    return finish(english, mark), finish(german, mark)


def finish(words: str, mark: str) -> str:
    return words[0].upper() + " ".join(words.split())[1:] + mark


if __name__ == "__main__":
    rng = random.Random(1)
    pairs: dict[str, str] = {}
    while len(pairs) < ROWS:
        pairs.setdefault(*sentence(rng))
    lines = ["en\tde", *map("\t".join, pairs.items())]
    Path(__file__).with_name("pairs.tsv").write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
