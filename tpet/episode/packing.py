"""Write the message that asks a policy's child for scores, and read its answer."""

import math
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tpet.control.entities import COLUMNS, ROWS, SPAN_BITS, SSA_FACTS
from tpet.control.viewing import Reads
from tpet.policy.sandbox.wire import (
    BODY,
    COUNTS,
    FIRST_FLOAT,
    LENGTH,
    MEMORY_LENGTH,
    MEMORY_PLACE,
    SCORES,
)
from tpet.sim.jit import compiled

TABLES = {entity: number for number, entity in enumerate(ROWS)}
OWN_COLUMNS = {entity: [each.name for each in fields(row)] for entity, row in ROWS.items()}
PHASES, JUNCTIONS = TABLES["phase"], TABLES["junction"]
ITS_PHASES = OWN_COLUMNS["junction"].index("phases")
SOURCE = 0  # the column, in each table that has one
FIRST_SCORE = BODY + 1  # in a reply, after the status


def columns_of(reads: Reads) -> NDArray[np.uint32]:
    """For each column to send: its number, its table, the matrix that holds it, and where."""
    found = []
    sent = [(entity, name) for entity, names in reads.items() for name in names]
    for entity, name in [*sent, ("junction", "signal")]:
        table = TABLES[entity]
        if name in OWN_COLUMNS[entity]:
            found.append((COLUMNS[entity, name], table, table, OWN_COLUMNS[entity].index(name)))
        elif name in SSA_FACTS.get(entity, ()):
            matrix = len(TABLES) + (entity != "phase")
            found.append(
                (COLUMNS[entity, name], table, matrix, list(SSA_FACTS[entity]).index(name))
            )
    return np.array(sorted(found, key=lambda column: column[1:]), np.uint32)


@compiled
def pack(matrices: Any, counts: Any, columns: Any, memory: Any, request: Any, words: Any) -> bool:
    """Write the request, or else only its length. Return whether it has too little room."""
    size, scores = FIRST_FLOAT + len(memory), 0
    for number in range(len(columns)):
        size += counts[columns[number, 1]]
    words[LENGTH] = 8 * size
    if BODY + size > len(request):
        return True
    message, header = request[BODY:], words[BODY:]
    for row in range(counts[JUNCTIONS]):
        scores += int(matrices[JUNCTIONS][row, ITS_PHASES]) & ((1 << SPAN_BITS) - 1)
    for table in range(len(counts)):
        header[COUNTS + table] = counts[table]
    header[SCORES], header[MEMORY_PLACE], header[MEMORY_LENGTH] = scores, FIRST_FLOAT, len(memory)
    for place in range(len(memory)):
        message[FIRST_FLOAT + place] = memory[place]
    start = FIRST_FLOAT + len(memory)
    for number in range(len(columns)):
        table, matrix, column = columns[number, 1], columns[number, 2], columns[number, 3]
        header[columns[number, 0]], rows, values = start, matrices[table], matrices[matrix]
        filled = message[start : start + counts[table]]
        for row in range(len(filled)):
            filled[row] = values[np.uint32(row if matrix == table else rows[row, SOURCE]), column]
        start += len(filled)
    return False


@compiled
def unpack(reply: Any, counts: Any, junctions: Any, phases: Any, memory: Any, scores: Any) -> bool:
    """Put each score in its phase's place, and keep the new memory. Stop instead at a NaN."""
    scores[:] = 0.0
    place, unusable = FIRST_SCORE, False
    for row in range(counts[JUNCTIONS]):
        first, count = divmod(int(junctions[row, ITS_PHASES]), 1 << SPAN_BITS)
        source = int(phases[first, SOURCE])
        given, own = reply[place : place + count], scores[source : source + count]
        for phase in range(len(own)):
            own[phase] = given[phase]
            unusable |= math.isnan(given[phase])
        place += count
    if place > FIRST_SCORE and not unusable:
        for number in range(len(memory)):
            memory[number] = reply[place + number]
    return unusable
