"""The bipartite GCN with neural factorisation, in torch. Equation numbers are the rating paper's."""

import torch
from torch import Tensor, nn

from fairshelf_model.propagation import Adjacency, array
from fairshelf_model.ratings.heads import Perceptron

_PRIOR_UNITS = 16


class Dense(nn.Module):
    def __init__(self, inputs: int, units: int, outputs: int) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(inputs, units), nn.Linear(units, outputs)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.output(self.hidden(inputs).tanh())
        return outputs

    def export(self) -> Perceptron:
        return Perceptron(
            array(self.hidden.weight.T), array(self.hidden.bias), array(self.output.weight.T), array(self.output.bias)
        )


class PriorNetwork(Dense):
    """Maps a node's convolved features to a mean and a log variance: f in eq. 5, or g in eq. 6."""

    def __init__(self, inputs: int, variance: float) -> None:
        super().__init__(inputs, _PRIOR_UNITS, 2)
        nn.init.zeros_(self.output.weight)
        self.output.bias.data = torch.tensor([0.0, torch.tensor(variance).log().item()])


def agreement_loss(prior: Tensor, observed: Tensor, noise_variance: Tensor) -> Tensor:
    """Returns the loss of eq. 8 with the node's own level integrated out, so a node with few ratings counts less."""
    variance = prior[:, 1].exp() + noise_variance
    return ((observed - prior[:, 0]).square() / variance + variance.log()).mean() / 2


class TasteNetwork(nn.Module):
    """Computes reader and book taste factors by one convolution each way over the rating graph (eq. 12 and 13)."""

    def __init__(self, readers: int, smoothed: Tensor, links: Adjacency, convolution: bool) -> None:
        """`smoothed` is the (books, factors) initialisation, in which books that share raters are alike."""
        super().__init__()
        self.links, factors = links, smoothed.shape[1]
        self.book_table = nn.Parameter(0.25 * smoothed)
        self.trait_table = nn.Parameter(0.1 * torch.randn(len(links.by_column.offsets) - 1, factors))
        self.reader_table = None if convolution else nn.Parameter(0.1 * torch.randn(readers, factors))
        self.reader_network = Dense(factors, factors, factors)
        self.book_network = Dense(2 * factors, factors, factors)
        # Both start near the identity, so that a residual at one book first reaches similar books.
        for layer in (*self.reader_network.children(), *self.book_network.children()):
            nn.init.eye_(layer.get_parameter("weight"))
            nn.init.zeros_(layer.get_parameter("bias"))

    def messages(self) -> Tensor:
        return self.book_table + self.links.to_rows(self.trait_table)

    def forward(self, residuals: Adjacency, book_scale: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the reader and book factors.

        `residuals` holds each visible rating less bias and quality, divided by the root of its reader's count.
        """
        messages = self.messages()
        if self.reader_table is None:
            readers = residuals.to_rows(messages)
            book_messages = residuals.to_columns(readers) * book_scale
        else:
            readers, book_messages = self.reader_table, torch.zeros_like(messages)
        # Subtracting the output at zero gives zero factors to a reader with no residuals.
        reader_factors = self.reader_network(readers) - self.reader_network(torch.zeros_like(readers[:1]))
        return reader_factors, self.book_network(torch.cat([messages, book_messages], 1))
