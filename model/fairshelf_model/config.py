"""Hyperparameters. They are validated, frozen, and stored in the bundle."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Aggregator = Literal["gcn-s", "neighbor-s", "gcn", "neighbor"]
Attention = Literal["none", "ir", "ur", "ur+ir", "ur+ir+self"]
Preset = Literal["default", "paper"]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class NetworkConfig(Frozen):
    """The architecture of BIKAGCN."""

    dimensions: int = Field(128, ge=4, le=512)
    most_weights: int = Field(64_000_000, ge=1_000_000)
    """The approximate cap on weights in the book table. A larger catalogue gets fewer dimensions, down to 32."""
    layers: int = Field(1, ge=0, le=4)
    layer_weights: Literal["harmonic", "equal"] = "equal"
    readers: Literal["history", "table"] = "history"
    """Whether a reader starts from their books or from a learned vector of their own (eq. 1)."""
    damping: float = Field(0.25, ge=0, le=1)
    """The power of a book's degree in eq. 2."""
    neighbours: int = Field(32, ge=0, le=64)
    """The number of entities sampled for each book, K in the paper. Zero leaves the knowledge graph out."""
    sampling: Literal["rarest", "uniform"] = "rarest"
    graph_weight: float = Field(2.0, gt=0, le=10)
    attention: Attention = "none"
    aggregator: Aggregator = "gcn-s"

    @model_validator(mode="after")
    def _reader_attention_needs_a_table(self) -> Self:
        if self.readers == "history" and "ur" in self.attention:
            raise ValueError("attention that involves the reader needs readers='table'")
        return self

    def weight_of(self, layer: int) -> float:
        """Returns the layer's weight, alpha in eq. 12."""
        return 1 / (1 + (layer if self.layer_weights == "harmonic" else self.layers))

    @property
    def attention_shares(self) -> tuple[float, float]:
        """The weights of the reader's and the book's term in eq. 3."""
        reader, book = "ur" in self.attention, "ir" in self.attention
        return reader / max(reader + book, 1), book / max(reader + book, 1)


class RecommenderConfig(Frozen):
    network: NetworkConfig = NetworkConfig()
    loss: Literal["softmax", "bpr"] = "softmax"
    learning_rate: float = Field(0.003, gt=0, le=1)
    initial_spread: float | None = Field(0.01, gt=0, le=1)
    """The standard deviation of the initial embeddings. None selects Xavier initialisation."""
    l2: float = Field(0.0, ge=0, le=1)
    batch: int = Field(4096, ge=16, le=65_536)
    """The least number of readers in a softmax step, or of pairs in a BPR step."""
    negatives: int = Field(1024, ge=16, le=16_384)
    hidden_share: float = Field(0.4, gt=0, lt=1)
    temperature: float = Field(0.22, ge=0.02, le=2)
    """The initial softmax temperature. Training lowers it while validation improves."""
    max_rounds: int = Field(40, ge=1, le=1000)
    """The maximum number of epochs."""
    ranker: bool = True

    @model_validator(mode="after")
    def _bpr_needs_a_table(self) -> Self:
        if self.loss == "bpr" and self.network.readers != "table":
            raise ValueError("the bpr loss needs network.readers='table'; the paper preset has both")
        return self


class RatingConfig(Frozen):
    convolution: bool = True
    factorisation: bool = True
    factors: int = Field(32, ge=2, le=128)


class TrainingConfig(Frozen):
    seed: int = Field(0, ge=0, lt=2**32)
    recommender: RecommenderConfig = RecommenderConfig()
    ratings: RatingConfig = RatingConfig()

    def sized_for(self, book_count: int) -> "TrainingConfig":
        """Returns this config with the dimensions reduced to fit `most_weights`."""
        network = self.recommender.network
        fitting = max(round(network.most_weights / book_count / 16) * 16, 32)
        network = network.model_copy(update={"dimensions": min(network.dimensions, fitting)})
        return self.model_copy(update={"recommender": self.recommender.model_copy(update={"network": network})})


def configure(preset: Preset, overrides: Mapping[str, Any]) -> TrainingConfig:
    """Returns a preset with some of its values overridden, at any depth."""

    def merged(base: Any, changes: Any) -> Any:
        if not (isinstance(base, dict) and isinstance(changes, Mapping)):
            return changes
        return base | {name: merged(base.get(name), value) for name, value in changes.items()}

    return TrainingConfig.model_validate(merged(PRESETS[preset].model_dump(), overrides))


PRESETS: dict[Preset, TrainingConfig] = {
    "default": TrainingConfig(),
    "paper": TrainingConfig(
        recommender=RecommenderConfig(
            network=NetworkConfig(
                dimensions=64,
                layers=2,
                layer_weights="harmonic",
                readers="table",
                damping=0.5,
                neighbours=8,
                sampling="uniform",
                graph_weight=1,
                attention="ur+ir+self",
            ),
            loss="bpr",
            learning_rate=0.003,
            initial_spread=None,
            l2=0.01,
            max_rounds=150,
            batch=1024,
            ranker=False,
        )
    ),
}
