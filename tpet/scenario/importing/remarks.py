"""What an import tells its user."""

from collections import defaultdict


class Remarks:
    """A remark that applies in many places is made once, and lists them."""

    def __init__(self) -> None:
        self._places: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, remark: str, *places: str) -> None:
        self._places[remark] |= dict.fromkeys(places)

    def sentences(self) -> list[str]:
        return [
            f"{remark}: {', '.join(places)}." if places else f"{remark}."
            for remark, places in self._places.items()
        ]


class ImportNotes:
    def __init__(self) -> None:
        self.assumed, self.left_out, self.suspect = Remarks(), Remarks(), Remarks()
