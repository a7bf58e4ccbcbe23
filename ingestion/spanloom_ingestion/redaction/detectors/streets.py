"""The words and parts that addresses are made of, as patterns over UTF-8 bytes.

Case is ignored for ASCII letters only, and outside ASCII any letter passes for a capital.
"""

from __future__ import annotations

import calendar
import re

from spanloom_ingestion.redaction.scanner import any_of

_WORD_LISTS = {
    # After the name, with the number first: 12 High Street.
    "SURE_TYPE": """
        street st road rd avenue ave boulevard blvd lane ln crescent terrace parkway pkwy highway hwy marg nagar salai
        str""",
    # The same, but these have other meanings too.
    "LIKELY_TYPE": """
        drive dr court ct place pl way circle cir square sq close plaza trail alley gardens grove parade mews loop
        row""",
    # Mostly from the US Postal Service's list of street suffixes.
    "POSSIBLE_TYPE": """
        arcade bend bluff branch bridge brook burg bypass camp canyon cape causeway center centre chowk cliff club
        colony common corner course cove creek crest crossing crossroad curve dale dam divide enclave esplanade estate
        expressway extension fall ferry field flat ford forest forge fork fort freeway ganj garden gate gateway glen
        green harbor haven height hill hollow inlet island isle junction key knoll lake land landing layout light loaf
        lock lodge mall manor meadow mill mission motorway mount mountain neck orchard oval overpass park pass passage
        path pike pine plain point port prairie quay radial ramp ranch rapid rest ridge rise river route rue run shoal
        shore skyway spring spur station stravenue stream summit throughway trace track trafficway tunnel turnpike
        underpass union valley via viaduct view village ville vista walk wall well wharf wynd zila circle court drive
        place road square street way""",
    # Before the name: Rue de Rivoli.
    "LEADING_TYPE": r"""
        rue avenue boulevard bd chemin impasse allée quai viale piazza piazzale corso vicolo strada contrada borgo
        calle c/ avenida avda\.? av\. paseo plaza camino carrera carretera ronda pasaje callejón calzada glorieta
        cuesta rambla urbanización privada circuito prolongación cerrada andador carrer rua rúa r\. travessa alameda
        praça largo estrada rodovia trecho residencial conjunto ladeira viela quadra ul\. ulica aleja al\. pl\. plac
        os\. osiedle ulice náměstí nám\. trg cesta str\. bulevardul aleea calea jalan jl\. gg\. đường
        ул\.? улица пр\. проспект пер\. переулок бул\. наб\. ш\. алл\. вул\. вулиця Λεωφόρος Λεωφ\. Οδός""",
    # The same, but these are English words too, so they need their capital.
    "CAPITALISED_TYPE": "Via Cours Canale Rotonda Incrocio Stretto",
    # Ending the name, with the number last: Hauptstraße 5.
    "ENDING": r"""
        stra(?:ß|ss)e str\.? weg gasse platz allee ufer damm chaussee straat laan plein gracht kade dreef boulevard
        singel steeg dijk gatan vägen gränd torget stigen vej gade vænget stræde allé veien vegen gata gaten katu kuja
        polku bulevardi kaari [aeinosuy]tie braut vegur stræti utca ~u\. ~út ~útja körút ~tér ~köz ulica cesta ~iela
        ~g\. gatvė tänav ~mnt caddesi ~cad\. sokak ~sok\.""",
    "UNIT_WORD": r"""
        apt\.? apartment appartamento suite ste\.? flat unit level floor fl\.? room studio sector block phase piano piso
        puerta interior int\. edif\. apto\.? depto\.? app\. стр\. к\. корп\. д\. кв\.""",
    "HOUSE_WORD": r"h\.?~?no\.? (?:house|door|flat|plot)~no\.? no\. plot flat",
    "PARTICLE": """
        d[aeiou] d[aeo]s del dell[aeo] dei degli l[aeo]s? el van von der den am an im upon sur en u nad y e of~the""",
}

_PARTS = {name.encode(): any_of(words) for name, words in _WORD_LISTS.items()}


def expand(pattern: bytes) -> bytes:
    """Puts each part in the place of its {NAME}."""
    return re.sub(rb"\{([A-Z_]+)\}", lambda name: _PARTS[name[1]], pattern)


def _define(name: bytes, *alternatives: bytes) -> None:
    _PARTS[name] = expand(b"(?:%s)" % b"|".join(alternatives))


_define(b"CAPITAL", rb"[A-Z\xc3-\xd5\xe1]")
_define(b"LETTER", rb"[A-Za-z\xc3-\xe1]")
_define(b"REST_OF_WORD", rb"(?:[A-Za-z\x80-\xe1]|(?:[-']|\xe2\x80\x99)(?={LETTER})){0,30}+")
_define(b"WORD", rb"{LETTER}{REST_OF_WORD}")
_define(b"WORD_END", rb"(?![\w\x80-\xe1])")
_define(b"NAME", rb"(?:[dl]')?{CAPITAL}{REST_OF_WORD}")
_define(b"NAMES", rb"{NAME}(?:\.? (?:{PARTICLE} ){0,2}{NAME}){0,4}")
_define(b"TOWN", rb"(?!I\b){NAME}(?:(?: |(?<=St)\. )(?:{PARTICLE} ){0,2}{NAME}){0,3}(?![\w@(]| ?[=:])")
_define(b"NUMBER", rb"\d{1,6}+(?:(?:[A-Za-z]| [A-Hb-d])\b)?(?:[-/]\d{1,4}+[A-Za-z]?){0,2}(?![\w%]|[.:]\d)")
_define(b"NUMBER_SIGN", rb"[Nn][or]?\.", any_of(r"n° nº д\."))
_define(b"ORDINAL", rb"\d{1,3}(?i:st|nd|rd|th)")
_define(b"NO_MONTH", "".join(f"(?<!{month})" for month in calendar.month_name[1:]).encode())
_define(b"COMPASS", rb"\.? (?:[NS][EW]?|[EW]|North|South|East|West)\b")
_define(
    b"UNIT",
    rb"(?i:{UNIT_WORD}) ?#? ?(?:\d{1,5}[A-Za-z]?|[A-Z]-?\d{0,4})\b",
    rb"#\d{1,5}[A-Za-z]?\b",
    rb"{ORDINAL} [Ff]loor\b",
)
_define(b"BRITISH_POSTCODE", rb"[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}")
_define(b"CANADIAN_POSTCODE", rb"[A-Z]\d[A-Z] ?\d[A-Z]\d")
_define(b"NUMERIC_POSTCODE", rb"\d{4} ?[A-Z]{2}|\d{5}-\d{3,4}|\d{4}-\d{3}|\d\d-\d{3}|\d{3} \d{2,3}|\d{4,6}")
_define(b"NO_MORE_DIGITS", rb"(?![\w%]|[.:/-]\d| \d(?!\d\d[.-]\d{3}[.-]))")  # but a phone number may follow
_define(
    b"POSTCODE",
    rb"(?i:{BRITISH_POSTCODE}|{CANADIAN_POSTCODE})\b",
    rb"(?:[A-Z]{1,2}-)?{NUMERIC_POSTCODE}{NO_MORE_DIGITS}",
)
_define(b"GAP", rb" ?,? ?\r?\n[^\w\x00\"\x80-\xff]{0,8}+", rb" ?, ?| - | / | {1,2}")  # a line may start with > or *
