"""The words that streets are called by. As patterns for bytes, they ignore the case of ASCII letters only."""

from __future__ import annotations

from spanloom_ingestion.redaction.scanner import any_of

# After the name, with the number first: 12 High Street.
SURE_TYPE = any_of(
    "street st road rd avenue ave boulevard blvd lane ln crescent terrace parkway pkwy highway hwy marg nagar salai str"
)
# The same, but they have other meanings. Most are from the US Postal Service's list of suffixes.
LIKELY_TYPE = any_of(
    "drive dr court ct place pl way circle cir square sq close plaza trail alley gardens grove parade mews loop row"
)
POSSIBLE_TYPE = any_of(
    """
    arcade bend bluff branch bridge brook burg bypass camp canyon cape causeway center centre chowk cliff club colony
    common corner course cove creek crest crossing crossroad curve dale dam divide enclave esplanade estate expressway
    extension fall ferry field flat ford forest forge fork fort freeway ganj garden gate gateway glen green harbor haven
    height hill hollow inlet island isle junction key knoll lake land landing layout light loaf lock lodge mall manor
    meadow mill mission motorway mount mountain neck orchard oval overpass park pass passage path pike pine plain point
    port prairie quay radial ramp ranch rapid rest ridge rise river route rue run shoal shore skyway spring spur station
    stravenue stream summit throughway trace track trafficway tunnel turnpike underpass union valley via viaduct view
    village ville vista walk wall well wharf wynd zila circle court drive place road square street way
    """
)
# Before the name: Rue de Rivoli.
LEADING_TYPE = any_of(
    r"""
    rue avenue boulevard bd chemin impasse allée quai viale piazza piazzale corso vicolo strada contrada borgo calle
    c/ avenida avda\.? av\. paseo plaza camino carrera carretera ronda pasaje callejón calzada glorieta cuesta rambla
    urbanización carrer rua rúa r\. travessa alameda praça largo estrada rodovia trecho residencial conjunto ladeira viela quadra
    privada calz\. circuito prolongación cerrada andador ul\. ulica aleja al\. pl\. plac os\.
    osiedle ulice náměstí nám\. trg cesta str\. bulevardul aleea calea jalan jl\. gang gg\. đường
    ул\.? улица пр\. проспект пер\. переулок бул\. наб\. ш\. алл\. вул\. вулиця Λεωφόρος Λεωφ\. Οδός
    """
)
# The same, but also everyday English, so they need their capital.
CAPITALISED_LEADING_TYPE = any_of("Via Cours Canale Rotonda Incrocio Stretto")
# Ending the name, with the number last: Hauptstraße 5.
ENDING = any_of(
    r"""
    stra(?:ß|ss)e str\.? weg gasse platz allee ufer damm chaussee straat laan plein gracht kade dreef boulevard singel steeg dijk
    gatan vägen gränd torget stigen vej gade vænget stræde allé veien vegen gata gaten katu kuja polku bulevardi kaari [aeinosuy]tie braut vegur
    stræti utca ~u\. ~út ~útja körút ~tér ~köz ulica cesta ~iela ~g\. gatvė ~tee tänav ~mnt caddesi ~cad\. sokak ~sok\.
    """
)
UNIT = any_of(
    r"apt\.? apartment appartamento piano level interior int\. edif\. стр\. к\. корп\. д\. suite ste\.? flat unit floor fl\.? room piso puerta apto\.? depto\.? studio app\.? кв\."
)
