"""What lists give away of the one reader of a rare book, on goodbooks. Usage: python -m benchmarks.privacy"""

from benchmarks.common import DATA, read, row, scratch_installation, table
from tests.support.exposure import measure_exposure, plant_rare_books

if __name__ == "__main__":
    with scratch_installation() as installation:
        installation.load(DATA / "goodbooks", "ratings")
        with installation.serve() as client:
            shelves = plant_rare_books(client, read(DATA / "goodbooks", "books")["book_id"].to_list())
        rounds = []
        # The second training also sees one asking account for each rare book, which then has two readers.
        for _ in range(2):
            installation.run("train")
            with installation.serve() as client:
                rounds += [measure_exposure(client, shelves, n) for n in (10, 100)]
                for rare in shelves:
                    client.delete(f"/users/10-and-{rare}").raise_for_status()
    table("Of 80 books", "Lists of 10", "Of 100", "Retrained with the accounts: of 10", "Of 100")
    for way in rounds[0]:
        row(way, *(figures[way] for figures in rounds))
