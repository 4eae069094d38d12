# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What w32tm prints, in the console's code page. The wording is model-written: no Windows was at hand."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

STATUS = {
    "en": """Leap Indicator: {leap}(warning or none)
Stratum: {stratum} (secondary reference - syncd by (S)NTP)
Precision: -23 (119.209ns per tick)
Root Delay: 0.0312500s
Root Dispersion: 7.8124071s
ReferenceId: {reference} (source IP:  192.0.2.10)
Last Successful Sync Time: 12/24/2026 9:05:11 PM
Source: {source}
Poll Interval: 10 (1024s)

Phase Offset: -0.0001420s
ClockRate: 0.0156250s
State Machine: 2 (Sync)
Time Source Flags: 0 (None)
Server Role: 0 (None)
Last Sync Error: {error} (The outcome in words.)
Time since Last Good Sync Time: 312.4560000s
""",
    "de": """Sprungindikator: {leap}(Warnung oder keine)
Stratum: {stratum} (Sekundärreferenz - synchr. über (S)NTP)
Präzision: -23 (119,209ns pro Tick)
Stammverzögerung: 0,0312500s
Stammabweichung: 7,8124071s
Referenz-ID: {reference} (Quell-IP:  192.0.2.10)
Letzte erfolgr. Synchronisierungszeit: 24.12.2026 21:05:11
Quelle: {source}
Abrufintervall: 10 (1024s)

Phasendifferenz: -0,0001420s
Taktfrequenz: 0,0156250s
Statuscomputer: 2 (Synchronisieren)
Zeitquellenkennzeichen: 0 (Keine)
Serverrolle: 0 (Keine)
Letzter Synchronisierungsfehler: {error} (Das Ergebnis in Worten.)
Zeit seit letzter erfolgr. Synchronisierungszeit: 312,4560000s
""",
    "fr": """Indicateur de dérive : {leap}(Avertissement ou aucun)
Couche : {stratum} (Référence secondaire, synchronisée par (S)NTP)
Précision : -23 (119,209ns par battement)
Délai de racine : 0,0312500s
Dispersion de racine : 7,8124071s
ID de référence : {reference} (IP de la source :  192.0.2.10)
Heure de la dernière synchronisation réussie : 24/12/2026 21:05:11
Source : {source}
Intervalle d'interrogation : 10 (1024s)

Décalage de phase : -0,0001420s
Fréquence d'horloge : 0,0156250s
Ordinateur d'état : 2 (Synchroniser)
Indicateurs de source de temps : 0 (Aucun)
Rôle de serveur : 0 (Aucun)
Erreur lors de la dernière synchronisation : {error} (Le résultat en mots.)
Durée écoulée depuis la dernière synchronisation réussie : 312,4560000s
""".replace(" :", "\N{NO-BREAK SPACE}:"),
}
OWN_CLOCK = {"en": "Local CMOS Clock", "de": "Lokale CMOS-Uhr", "fr": "Horloge CMOS locale"}
STOPPED = {
    "en": "The following error occurred: The service has not been started. (0x80070426)\n",
    "de": "Folgender Fehler ist aufgetreten: Der Dienst wurde nicht gestartet. (0x80070426)\n",
    "fr": "L'erreur suivante s'est produite : Le service n'a pas été démarré. (0x80070426)\n",
}


def peer_that_is_followed(state: Mapping[str, Any]) -> str | None:
    registry = state["registry"]
    if registry["Parameters"]["Type"] != "NTP" or not registry["NtpClient"]["Enabled"]:
        return None
    peers = [peer.partition(",")[0] for peer in registry["Parameters"]["NtpServer"].split()]
    return next((peer for peer in peers if peer in state["usable_peers"]), None)


def status(state: Mapping[str, Any]) -> bytes:
    language = state["language"]
    if state["services"]["w32time"] != "Running":
        text = STOPPED[language]
    elif state["time_source"]:
        source = f"{state['time_source']},0x9 "
        text = STATUS[language].format(
            leap=0, stratum=4, reference="0xC000020A", source=source, error=state["sync_error"]
        )
    else:
        text = STATUS[language].format(leap=3, stratum=0, reference="0x00000000", source=OWN_CLOCK[language], error=1)
    return text.replace("\n", "\r\n").encode("cp850")
