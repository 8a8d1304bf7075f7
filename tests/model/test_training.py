from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from fairshelf.jobs.gate import rejection
from fairshelf_model.bundle import files as bundle
from fairshelf_model.config import PRESETS, Aggregator, Attention, TrainingConfig, configure
from fairshelf_model.recommender import training
from fairshelf_model.recommender.bikagcn.trainer import Trainer
from fairshelf_model.training import train
from tests.support.libraries import library_of, simulated


def saved(model, folder):
    folder.mkdir()
    bundle.write_model(model, folder)
    return bundle.seal(folder)


def test_the_same_seed_gives_the_same_bundle_and_progress_only_rises(library, model, tmp_path):
    shares = []
    again = train(library, TrainingConfig(), lambda _, done: shares.append(done))
    assert (
        saved(model, tmp_path / "a")
        == saved(again, tmp_path / "b")
        == saved(bundle.read_model(tmp_path / "a"), tmp_path / "c")
    )
    assert shares == sorted(shares)


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_finds_the_planted_tastes_and_stops_by_itself(library, model, preset):
    quicker = {"recommender": {"learning_rate": 0.01, "network": {"dimensions": 16}}}
    trained = model if preset == "default" else train(library, configure(preset, quicker), lambda *_: None)
    report = trained.report.ranking
    assert report.recall > 1.8 * report.popular_recall
    assert 2 < len(report.curve) < trained.config.recommender.max_rounds


def test_only_a_very_large_catalogue_narrows_the_vectors():
    sizes = [TrainingConfig().sized_for(10**power).recommender.network.dimensions for power in (1, 5, 6, 8)]
    assert sizes == [128, 128, 64, 32]


def test_a_bundle_that_is_not_finite_is_refused(model, tmp_path):
    bundle.write_model(model, tmp_path)
    np.save(tmp_path / "model.recommender.popularity.npy", np.array([np.nan]))
    with pytest.raises(bundle.BundleError, match="not finite"):
        bundle.read_model(tmp_path)


@pytest.mark.parametrize("ranker", [True, False])
@pytest.mark.parametrize("readers", ["history", "table"])
@pytest.mark.parametrize("loss", ["softmax", "bpr"])
@settings(max_examples=3)
@given(st.data())
def test_whatever_passes_validation_trains(loss, readers, ranker, data):
    network = {
        name: data.draw(st.sampled_from(choices))
        for name, choices in {
            "layers": (1, 0, 3),
            "neighbours": (2, 0, 64),
            "sampling": ("rarest", "uniform"),
            "attention": get_args(Attention)[: 2 if readers == "history" else None],
            "aggregator": get_args(Aggregator),
        }.items()
    }
    changes = {
        "loss": loss,
        "ranker": ranker,
        "max_rounds": 1,
        "network": network | {"readers": readers, "dimensions": 4},
    }
    try:
        config = configure("default", {"recommender": changes, "ratings": {"factorisation": False}})
    except ValidationError:
        assert (loss, readers) == ("bpr", "history")
    else:
        assert train(library_of(simulated(40, 50)), config, lambda *_: None).report.ranking.readers


def test_the_ranker_has_not_met_its_judges_and_a_failed_last_network_is_rejected(library, model, monkeypatch):
    readers_of, fitted_on, judged, export = {}, [], set(), Trainer.export
    make_lists, fit, validate = training.training_lists, training._fit_ranker, training.validate

    def noting_lists(recommender, fold, readers):
        lists = make_lists(recommender, fold, readers)
        readers_of[id(lists)] = set(readers)
        return lists

    def noting_fit(lists, is_dated):
        fitted_on.append({reader for each in lists for reader in readers_of[id(each)]})
        return fit(lists, is_dated)

    def noting_judges(recommender, fold, judges, curve):
        assert len(fitted_on) == 1
        judged.update(judges)
        return validate(recommender, fold, judges, curve)

    def failing_on_all_the_data(trainer):
        embeddings = export(trainer)
        is_last = trainer.matrix.popularity.sum() > 0.99 * model.recommender.popularity.sum()
        return replace(embeddings, vectors=30 * np.flipud(embeddings.vectors)) if is_last else embeddings

    for name, noting in (("training_lists", noting_lists), ("_fit_ranker", noting_fit), ("validate", noting_judges)):
        monkeypatch.setattr(training, name, noting)
    monkeypatch.setattr(Trainer, "export", failing_on_all_the_data)
    failed = train(library, TrainingConfig(), lambda *_: None)
    assert len(judged) == model.report.ranking.readers > 200
    assert not fitted_on[0] & judged
    assert fitted_on[1] >= judged
    assert (rejection(model), "final network" in rejection(failed)) == (None, True)
