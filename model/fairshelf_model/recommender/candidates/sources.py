"""The sources of candidates, in the order in which they are asked. To add one, write its module and list it here."""

from fairshelf_model.recommender.candidates import nearest, paths

SOURCES = {source.name: source for source in (nearest.SOURCE, paths.SOURCE)}
