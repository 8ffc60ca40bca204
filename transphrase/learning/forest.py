"""Fit the random forest with scikit-learn, and export it as an ONNX tree ensemble."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper
from sklearn.ensemble import RandomForestClassifier

from transphrase.cores import usable_cores
from transphrase.learning.segmenter import boundary_metrics
from transphrase.melody import Melody, end_flags
from transphrase.phrases.forest import features
from transphrase.phrases.method import Boundaries
from transphrase.phrases.windows import per_whole_melody

DEFAULTS = {"trees": 30, "leaves": 2500, "threshold": 0.5}
THRESHOLDS = (0.25, 0.3, 0.35, 0.4, 0.45, 0.5)


def fit_forest(
    config: Mapping[str, Any], training: Sequence[Melody], validation: Sequence[Melody], seed: int
) -> tuple[dict[str, Any], dict[str, float], bytes]:
    """The config with its best threshold on `validation`, the metrics there, and the network."""
    rows = np.concatenate([values[:-1] for values in per_whole_melody(training, features)])
    is_end = np.concatenate([end_flags(m.phrases.ends)[:-1] for m in training if m.phrases])
    forest = RandomForestClassifier(
        config["trees"],
        max_leaf_nodes=config["leaves"],
        min_samples_leaf=2,
        random_state=seed,
        n_jobs=usable_cores(),
    ).fit(rows, is_end)
    held_out = per_whole_melody(validation, features)
    share = forest.predict_proba(np.concatenate(held_out)) @ forest.classes_
    shares = np.split(share, np.cumsum([len(values) for values in held_out])[:-1])
    metrics = {
        cut: boundary_metrics(validation, [Boundaries(share > cut) for share in shares])
        for cut in THRESHOLDS
    }
    best = max(metrics, key=lambda cut: metrics[cut]["f1"])
    return {**config, "threshold": best}, metrics[best], forest_onnx(forest)


def forest_onnx(forest: RandomForestClassifier) -> bytes:
    """A network from `features` to the trees' mean share of phrase ends."""
    lists: dict[str, list[Any]] = defaultdict(list)
    for number, estimator in enumerate(forest.estimators_):
        tree = estimator.tree_
        is_leaf, nodes = tree.children_left < 0, np.arange(tree.node_count)
        # scikit-learn compares in 64 bits, so a cut must be rounded down to stay the same test.
        cuts = tree.threshold.astype(np.float32)
        cuts = np.where(cuts > tree.threshold, np.nextafter(cuts, -np.inf), cuts)
        columns = {
            "nodes_treeids": np.full(len(nodes), number),
            "nodes_nodeids": nodes,
            "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
            "nodes_featureids": tree.feature.clip(0),
            "nodes_values": cuts,
            "nodes_truenodeids": tree.children_left.clip(0),
            "nodes_falsenodeids": tree.children_right.clip(0),
            "target_treeids": np.full(is_leaf.sum(), number),
            "target_nodeids": nodes[is_leaf],
            "target_ids": 0 * nodes[is_leaf],
            "target_weights": (tree.value[is_leaf, 0] * forest.classes_).sum(axis=1),
        }
        for name, column in columns.items():
            lists[name] += column.tolist()
    node = helper.make_node(
        "TreeEnsembleRegressor",
        ["features"],
        ["share"],
        domain="ai.onnx.ml",
        n_targets=1,
        aggregate_function="AVERAGE",
        **lists,  # type: ignore[arg-type]
    )
    ports = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, width])]
        for name, width in (("features", forest.n_features_in_), ("share", 1))
    ]
    graph = helper.make_graph([node], "forest", ports[0], ports[1])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())
