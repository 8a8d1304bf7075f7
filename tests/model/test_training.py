import numpy as np
import pytest

from fairshelf_model import bundle
from fairshelf_model.config import PRESETS, TrainingConfig
from fairshelf_model.training import train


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
    trained = model if preset == "default" else train(library, PRESETS[preset], lambda *_: None)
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
