"""A batch's rows as a tree of tokens, in which what several rows begin with is one chain of nodes.

A model reads `tokens` as one row, at `positions`, and asks `attend` for each layer's attention.
"""

from typing import Any

from cogsuite.base.errors import needs_extra

with needs_extra("llm"):
    import torch
    from torch.nn.functional import pad, scaled_dot_product_attention

_ROOM = 64  # tokens by which the replies' cache grows, since each growth copies it


class Tree:
    """`nodes` has the batch's shape, and gives each real token's place among `tokens`."""

    def __init__(self, input_ids: torch.Tensor, real: torch.Tensor) -> None:
        by_parent_and_token: dict[tuple[int, int], int] = {}
        tokens: list[int] = []
        positions: list[int] = []
        self.real, self.nodes = real, torch.zeros_like(input_ids)
        self._branches = []  # a row's path from the root, and how much of it no earlier row has
        self.read: dict[object, tuple[torch.Tensor, torch.Tensor]] = {}  # keys and values by layer
        for place, kept in enumerate(real):
            row, node, path = input_ids[place, kept].tolist(), -1, []
            for token in row:
                node = by_parent_and_token.setdefault((node, token), len(by_parent_and_token))
                path.append(node)
            self.nodes[place, kept] = whole = torch.tensor(path)
            if new := len(by_parent_and_token) - len(tokens):
                self._branches.append((whole, new))
                tokens += row[-new:]
                positions += range(len(row) - new, len(row))
        self.tokens, self.positions = torch.tensor(tokens), torch.tensor(positions)

    def attend(self, layer: object, query: Any, key: Any, value: Any, **options: Any) -> Any:
        """Each node attends to its ancestors."""
        self.read[layer] = key, value
        queries = query.split([new for _, new in self._branches], dim=2)
        attended = [
            scaled_dot_product_attention(
                own,
                key.index_select(2, path),
                value.index_select(2, path),
                torch.ones(new, len(path), dtype=torch.bool).tril(len(path) - new),
                enable_gqa=True,
                **options,
            )
            for own, (path, new) in zip(queries, self._branches, strict=True)
        ]
        return torch.cat(attended, dim=2)


class Replies:
    """The rows of a tree that has been read, as they grow by a token at a time.

    Rows that are still alike share their new node, and so do all that have ended. Each row has its
    own copy of the keys and values, so that one call attends for them all.
    """

    def __init__(self, prompts: Tree, stops: torch.Tensor) -> None:
        self._real, self._stops, self.nodes = prompts.real, stops, prompts.nodes[:, -1:]
        self._has_ended = torch.zeros(len(self._real), dtype=torch.bool)
        self._cache = {
            layer: [each[0][:, prompts.nodes].transpose(0, 1) for each in read]
            for layer, read in prompts.read.items()
        }

    def grow(self, tokens: torch.Tensor) -> None:
        self._has_ended |= torch.isin(tokens, self._stops)
        steps = torch.stack([self.nodes[:, 0], tokens], 1).masked_fill(self._has_ended[:, None], -1)
        distinct, nodes = torch.unique(steps, dim=0, return_inverse=True)
        rows = torch.arange(len(tokens))
        self._row_of_node = rows[: len(distinct)].scatter(0, nodes, rows)  # any of its rows will do
        self.nodes, self.tokens = nodes[:, None], tokens[self._row_of_node]
        self.positions = self._real.sum(1)[self._row_of_node]
        self._real = pad(self._real, (0, 1), value=True)

    def attend(self, layer: object, query: Any, key: Any, value: Any, **options: Any) -> Any:
        cache, nodes, (rows, width) = self._cache[layer], self.nodes[:, 0], self._real.shape
        for place, new in enumerate((key, value)):
            if cache[place].shape[2] < width:
                cache[place] = pad(cache[place], (0, 0, 0, _ROOM))
            cache[place][:, :, width - 1] = new[0, :, nodes].transpose(0, 1)
        keys, values = (each[:, :, :width] for each in cache)
        # Heads that share their keys go in as if they were successive queries of one head.
        grouped = query[0, :, nodes].transpose(0, 1).unflatten(1, (keys.shape[1], -1))
        mask = self._real.view(rows, 1, 1, width)
        attended = scaled_dot_product_attention(grouped, keys, values, mask, **options)
        return attended.flatten(1, 2)[self._row_of_node].transpose(0, 1)[None]
