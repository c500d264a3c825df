"""A folder that is no class: a notebook's report is under its own name, whatever came before."""

from grader.classroom.record import Graded
from grader.intake.hand_in import HandIn
from grader.intake.ids import unused_ids


def make_room(
    new: list[HandIn], earlier: dict[str, Graded]
) -> tuple[list[HandIn], dict[str, Graded]]:
    """The last try of the same file is dropped. One from another place moves to a longer id."""
    keys, ids = {each.key for each in new}, {each.id for each in new}
    personal = {each.key for each in new if each.is_personal}
    places = [each.place for each in new if each.place]
    staying: dict[str, Graded] = {}
    moving = []
    for id_, each in earlier.items():
        kept = each.hand_in
        if not kept.place:  # 0.1.1 wrote it
            if id_ not in ids:
                staying[id_] = each
        elif kept.key in personal or (kept.key in keys and any(map(kept.place.is_same, places))):
            continue
        elif kept.key in keys and id_ in ids:
            moving.append((each, HandIn(id=id_, label=kept.place.whole)))
        else:
            staying[id_] = each
    given = unused_ids(new, [*staying])
    longer = unused_ids([hand_in for _, hand_in in moving], [*staying, *given])
    for id_, (each, _) in zip(longer, moving, strict=True):
        # Its result has the old id, and is made again from the cache.
        staying[id_] = Graded(hand_in=each.hand_in.replace(id=id_))
    return [each.replace(id=id_) for each, id_ in zip(new, given, strict=True)], staying
