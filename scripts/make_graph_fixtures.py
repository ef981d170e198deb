"""Make the outputs and gradients that flawlab's graph layers and networks are tested against.

    pip install torch
    python scripts/make_graph_fixtures.py

Everything here is dense, and takes one graph at a time with PyTorch's own GRUs and convolutions, so it
shares no trick with flawlab. Weights and inputs follow from their names, and are not stored.
"""

import json
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

FIXTURE = (
    Path(__file__).resolve().parent.parent
    / "crates/flawlab-gnn/tests/fixtures/pytorch.json"
)
WIDTH, KINDS, WORDS = 6, 3, 9
# The second graph is too small for Devign's convolutions, and has to be padded.
SIZES = [13, 4]
SEQUENCES = [[2, 0], [], [5, 1, 1, 16], [3]]
Json = dict[str, Any]

used: dict[str, Tensor] = {}


def waves(name: str, *shape: int) -> Tensor:
    places = torch.arange(torch.Size(shape).numel())
    return 0.6 * torch.sin(sum(name.encode()) + 0.37 * places**2).reshape(shape)


def tensor(name: str, *shape: int) -> Tensor:
    """One whose gradient is recorded."""
    return used.setdefault(name, waves(name, *shape).requires_grad_())


def linear(name: str, x: Tensor, outputs: int, bias: bool = True) -> Tensor:
    weight = tensor(f"{name}.weight", outputs, x.shape[-1])
    return functional.linear(
        x, weight, tensor(f"{name}.bias", outputs) if bias else None
    )


def gru_weights(name: str, suffix: str) -> dict[str, Tensor]:
    weights = {}
    for source, part in [("input", "ih"), ("state", "hh")]:
        weights[f"weight_{part}{suffix}"] = tensor(
            f"{name}.{source}.weight", 3 * WIDTH, WIDTH
        )
        weights[f"bias_{part}{suffix}"] = tensor(f"{name}.{source}.bias", 3 * WIDTH)
    return weights


def last_state(name: str, rows: list[Tensor]) -> Tensor:
    if not rows:
        return torch.zeros(WIDTH)
    gru = nn.GRU(WIDTH, WIDTH)
    return functional_call(gru, gru_weights(name, "_l0"), torch.stack(rows))[1][0]


def adjacency(graph: Json, mask: Tensor, kind: int | None = None) -> Tensor:
    matrix = torch.zeros(len(graph["nodes"]), len(graph["nodes"]))
    for edge, weight in zip(graph["edges"], mask):
        if kind in (None, edge["kind"]):
            matrix[edge["to"], edge["from"]] += weight
    return matrix


def gated_graph(x: Tensor, graph: Json, mask: Tensor, kinds: int, steps: int) -> Tensor:
    state = functional.pad(x, (0, WIDTH - x.shape[1]))
    for _ in range(steps):
        received = torch.zeros_like(state)
        for kind in range(kinds):
            messages = linear(f"graph.message.{kind}", state, WIDTH)
            received = received + adjacency(graph, mask, kind) @ messages
        weights = gru_weights("graph.update", "")
        state = functional_call(nn.GRUCell(WIDTH, WIDTH), weights, (received, state))
    return state


def graph_convolution(
    name: str, x: Tensor, graph: Json, mask: Tensor, outputs: int
) -> Tensor:
    loops = torch.eye(len(x))
    scale = (adjacency(graph, torch.ones_like(mask)) + loops).sum(1).rsqrt().diag()
    product = linear(name, x, outputs, bias=False)
    mixed = scale @ (adjacency(graph, mask) + loops) @ scale @ product
    return mixed + tensor(f"{name}.bias", outputs)


def convolution(name: str, x: Tensor) -> Tensor:
    width, value = x.shape[1], functional.pad(x.T, (0, max(0, 7 - len(x))))
    for part, size, pool in [("wide", 3, 3), ("narrow", 1, 2)]:
        kernel = tensor(f"{name}.{part}.weight", width, size, width).transpose(1, 2)
        value = functional.conv1d(value, kernel, tensor(f"{name}.{part}.bias", width))
        value = functional.max_pool1d(value.relu(), pool, stride=2)
    return linear(f"{name}.output", value.T, 1)


def tree_lstm(
    tree: list[Json], inputs: list[Tensor], node: int = 0
) -> tuple[Tensor, Tensor]:
    below = [
        tree_lstm(tree, inputs, at)
        for at, child in enumerate(tree)
        if child["parent"] == node
    ]

    def gates(name: str, children: Tensor, outputs: int) -> Tensor:
        from_input = linear(f"syntax.{name}.input", inputs[node], outputs)
        return from_input + linear(
            f"syntax.{name}.children", children, outputs, bias=False
        )

    total = sum((state for state, _ in below), torch.zeros(WIDTH))
    input_gate, output_gate, candidate = gates("gates", total, 3 * WIDTH).chunk(3)
    cell = input_gate.sigmoid() * candidate.tanh()
    for state, remembered in below:
        cell = cell + gates("forget", state, WIDTH).sigmoid() * remembered
    return output_gate.sigmoid() * cell.tanh(), cell


def word_vectors(graph: Json, span: Json, size: int) -> Tensor:
    return waves("vectors", WORDS, size)[graph["words"][span["start"] : span["end"]]]


def mean_vector(graph: Json, span: Json, size: int) -> Tensor:
    return word_vectors(graph, span, size).sum(0) / max(1, span["end"] - span["start"])


def node_features(graph: Json) -> Tensor:
    means = torch.stack(
        [mean_vector(graph, node["words"], WIDTH // 2) for node in graph["nodes"]]
    )
    return torch.cat(
        [means, torch.eye(KINDS)[[node["kind"] for node in graph["nodes"]]]], 1
    )


def devign(graph: Json, mask: Tensor, features: Tensor) -> Tensor:
    x = node_features(graph) * features
    states = gated_graph(x, graph, mask, 6, 6)
    return (
        convolution("states", states) * convolution("both", torch.cat([states, x], 1))
    ).mean(0)


def reveal_sums(graph: Json, mask: Tensor, features: Tensor) -> Tensor:
    return gated_graph(node_features(graph) * features, graph, mask, 5, 8).sum(0)


def reveal(graph: Json, mask: Tensor, features: Tensor) -> Tensor:
    return linear("classifier", reveal_sums(graph, mask, features), 2)


def reveal_second_stage(graph: Json, mask: Tensor, features: Tensor) -> Tensor:
    hidden = reveal_sums(graph, mask, features)
    for at, size in enumerate([7, 3, 7]):
        hidden = linear(f"second.{at}", hidden, size).relu()
    return linear("second.output", hidden, 2)


def ivdetect(graph: Json, mask: Tensor, features: Tensor) -> Tensor:
    words = [
        last_state("words", list(word_vectors(graph, node["words"], WIDTH) * features))
        for node in graph["nodes"]
    ]
    statements = []
    for at, details in enumerate(graph["details"]):
        inputs = [
            mean_vector(graph, twig["words"], WIDTH) * features
            for twig in details["tree"]
        ]
        variables = list(
            waves("vectors", WORDS, WIDTH)[details["variables"]] * features
        )
        five = [
            words[at],
            tree_lstm(details["tree"], inputs)[0],
            last_state("variables", variables),
        ]
        for kind, name in enumerate(["data", "control"]):
            edges = zip(graph["edges"], mask)
            near = [
                m * words[e["from"]]
                for e, m in edges
                if (e["kind"], e["to"]) == (kind, at)
            ]
            five.append(last_state(name, near))
        weights = gru_weights("forwards", "_l0") | gru_weights(
            "backwards", "_l0_reverse"
        )
        gru = nn.GRU(WIDTH, WIDTH, bidirectional=True)
        statements.append(functional_call(gru, weights, torch.stack(five))[0].flatten())
    x = linear("statement", torch.stack(statements), WIDTH)
    x = graph_convolution("graph.0", x, graph, mask, WIDTH).relu()
    x = graph_convolution("graph.1", x, graph, mask, WIDTH).relu()
    return graph_convolution("graph.2", x, graph, mask, 2).max(0).values


def triplets() -> Tensor:
    anchors, same, other = tensor("x", 12, WIDTH).chunk(3)
    near, far = (
        1 - functional.cosine_similarity(anchors, rows) for rows in (same, other)
    )
    lengths = anchors.norm(dim=1) + same.norm(dim=1) + other.norm(dim=1)
    return (0.5 * (near - far + 0.5).abs() + 0.001 * lengths).mean()


def explained(graph: Json) -> Tensor:
    """The edges' weights after GNNExplainer, as it is published."""
    edges = (1 + waves("edges", len(graph["edges"]))).requires_grad_()
    features = waves("features", WIDTH).requires_grad_()
    target = reveal(graph, torch.ones_like(edges), torch.ones(WIDTH)).argmax()
    adam = torch.optim.Adam([edges, features], lr=0.01)
    for _ in range(50):
        loss = functional.cross_entropy(
            reveal(graph, edges.sigmoid(), features.sigmoid()), target
        )
        for mask, cost in [(edges.sigmoid(), 0.05), (features.sigmoid(), 1.0)]:
            entropy = -mask * mask.log() - (1 - mask) * (1 - mask).log()
            loss = loss + cost * mask.sum() + 0.1 * entropy.mean()
        adam.zero_grad()
        loss.backward()
        adam.step()
    return edges.sigmoid()


def random_graph(size: int, edge_kinds: int, draw: random.Random) -> Json:
    def span() -> Json:
        start = draw.randrange(12)
        return {"start": start, "end": start + draw.randrange(5)}

    def details() -> Json:
        parents = [
            draw.randrange(at) if at else None for at in range(draw.randrange(1, 7))
        ]
        tree = [{"parent": parent, "words": span()} for parent in parents]
        return {
            "variables": draw.choices(range(WORDS), k=draw.randrange(4)),
            "tree": tree,
        }

    return {
        "words": draw.choices(range(WORDS), k=16),
        "nodes": [
            {"kind": draw.randrange(KINDS), "line": 1, "words": span()}
            for _ in range(size)
        ],
        "edges": [
            {
                "kind": at % edge_kinds,
                "from": draw.randrange(size),
                "to": draw.randrange(size),
            }
            for at in range(2 * size)
        ],
        "details": [details() for _ in range(size)],
        "is_cut": False,
    }


def numbers(values: Tensor) -> list[float]:
    return [float(f"{value:.6g}") for value in values.flatten().tolist()]


def case(run: Callable[[], Tensor]) -> Json:
    used.clear()
    output = run()
    output.backward(waves("slope", *output.shape) if output.dim() else None)
    gradients = {
        name: numbers(parameter.grad)
        for name, parameter in used.items()
        if parameter.grad is not None
    }
    return {"output": numbers(output), "gradients": gradients}


def each_graph(
    graphs: list[Json], run: Callable[[Json, Tensor, Tensor], Tensor]
) -> Json:
    """`run` gets a graph, the weights of its edges, and its rows of the input `x`."""

    def joined() -> Tensor:
        masks = (1 + tensor("edges", 2 * sum(SIZES))).split(
            [2 * size for size in SIZES]
        )
        rows = tensor("x", sum(SIZES), WIDTH).split(SIZES)
        return torch.cat(
            [run(*arguments).flatten() for arguments in zip(graphs, masks, rows)]
        )

    return case(joined)


def whole(
    graphs: list[Json], network: Callable[[Json, Tensor, Tensor], Tensor]
) -> Json:
    return each_graph(
        graphs,
        lambda graph, mask, _: network(graph, mask, 1 + tensor("features", WIDTH)),
    )


def trees(graph: Json, _mask: Tensor, _x: Tensor) -> Tensor:
    def root(tree: list[Json]) -> Tensor:
        inputs = [mean_vector(graph, twig["words"], WIDTH) for twig in tree]
        return tree_lstm(
            tree, [row * (1 + tensor("features", WIDTH)) for row in inputs]
        )[0]

    return torch.stack([root(details["tree"]) for details in graph["details"]])


def sequences() -> Tensor:
    x = tensor("x", sum(SIZES), WIDTH)
    return torch.stack([last_state("gru", list(x[rows])) for rows in SEQUENCES])


def main() -> None:
    torch.set_default_dtype(torch.float64)
    draw = random.Random(0)
    kinds = {"devign": 6, "reveal": 5, "ivdetect": 2}
    graphs = {
        name: [random_graph(size, n, draw) for size in SIZES]
        for name, n in kinds.items()
    }
    plain = graphs["ivdetect"]
    cases = {
        "gated graph": each_graph(
            plain, lambda g, mask, x: gated_graph(x[:, :4], g, mask, 2, 3)
        ),
        "graph convolution": each_graph(
            plain, lambda g, mask, x: graph_convolution("layer", x, g, mask, 5)
        ),
        "convolution": each_graph(plain, lambda _g, _mask, x: convolution("layer", x)),
        "tree": each_graph(plain, trees),
        "sequences": case(sequences),
        "triplets": case(triplets),
        "devign": whole(graphs["devign"], devign),
        "reveal": whole(graphs["reveal"], reveal),
        "second stage": whole(graphs["reveal"], reveal_second_stage),
        "ivdetect": whole(graphs["ivdetect"], ivdetect),
    }
    used.clear()
    cases["explainer"] = {
        "output": numbers(explained(graphs["reveal"][0])),
        "gradients": {},
    }
    fixture = {"graphs": graphs, "sequences": SEQUENCES, "cases": cases}
    FIXTURE.write_text(json.dumps(fixture, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
