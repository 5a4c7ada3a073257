"""A page's entities and pairs as JSON and as text."""

from typing import Any

import numpy as np

from ocrserve.document.tree import ANSWER, HEADER, OTHER, QUESTION, Entity, Fields, corners, score

COLONS = ": \uff1a"


def fields_json(fields: Fields, first_id: int = 0) -> dict[str, list[dict[str, Any]]]:
    return {
        "entities": [
            {"id": id_, "label": entity.label, "text": entity.text, "score": score(entity), "box": corners(entity.box)}
            for id_, entity in enumerate(fields.entities, first_id)
        ],
        "pairs": [{"question": first_id + a, "answer": first_id + b} for a, b in fields.pairs],
    }


def fields_from_json(page: dict[str, Any]) -> Fields:
    entities = [Entity(e["label"], e["text"], e["score"], np.array(e["box"], np.float32)) for e in page["entities"]]
    return Fields(entities, [(pair["question"], pair["answer"]) for pair in page["pairs"]])


def fields_text(fields: Fields) -> str:
    """A line for each pair. An entity with a label of the user's own, and in no pair, answers to that label."""
    entities, paired = fields.entities, {index for pair in fields.pairs for index in pair}
    lines = [(a, b, entities[a].text.rstrip(COLONS)) for a, b in fields.pairs]
    lines += [
        (index, index, entity.label)
        for index, entity in enumerate(entities)
        if index not in paired and entity.label not in (HEADER, QUESTION, ANSWER, OTHER)
    ]
    return "\n".join(f"{question}: {entities[answer].text}" for _, answer, question in sorted(lines))
