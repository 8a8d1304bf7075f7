"""The sources of candidates, in the order in which they are asked. To add one, write its module and list it here."""

from fairshelf_model.recommender.candidates import nearest, next_volumes, paths, transitions, trending, words

SOURCES = {
    source.name: source
    for source in (nearest.SOURCE, paths.SOURCE, next_volumes.SOURCE, words.SOURCE, transitions.SOURCE, trending.SOURCE)
}
