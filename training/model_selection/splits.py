"""Stratified splits that keep all rows of a group, such as a patient, on one side."""

import numpy as np

from training.arrays import IndexArray, LabelArray

type Split = tuple[IndexArray, IndexArray]
"""The indices of the training rows, and those of the test rows."""


def make_folds(
    labels: LabelArray, groups: LabelArray | None, fold_count: int, seed: int
) -> list[Split]:
    """Return `fold_count` splits, stratified by `labels`, in which each row is tested once.

    Rows with the same value in `groups` are in the same fold. None makes each row its own group.
    """
    row_folds = _rank_groups(labels, groups, seed) % fold_count
    return [
        (np.flatnonzero(row_folds != fold), np.flatnonzero(row_folds == fold))
        for fold in range(fold_count)
    ]


def make_repeated_folds(
    labels: LabelArray, groups: LabelArray | None, fold_count: int, repeat_count: int, seed: int
) -> list[Split]:
    """Return the splits of `repeat_count` calls of `make_folds`, with seeds from `seed` upwards."""
    return [
        split
        for repeat in range(repeat_count)
        for split in make_folds(labels, groups, fold_count, seed + repeat)
    ]


def make_holdout_split(
    labels: LabelArray, groups: LabelArray | None, test_fraction: float, seed: int
) -> Split:
    """Return one split, stratified by `labels`, that tests `test_fraction` of the `groups`."""
    ranks = _rank_groups(labels, groups, seed)
    is_test = np.floor((ranks + 1) * test_fraction + 1e-9) > np.floor(ranks * test_fraction + 1e-9)
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def _rank_groups(labels: LabelArray, groups: LabelArray | None, seed: int) -> IndexArray:
    """Return each row's group rank, sorted by class and shuffled with `seed` within a class.

    Rank modulo the fold count gives stratified folds. A group with several labels is ranked under
    the rarest. This costs one sort; scikit-learn's StratifiedGroupKFold loops over the groups.
    """
    _, class_indices, class_sizes = np.unique(labels, return_inverse=True, return_counts=True)
    rarity_ranks = np.argsort(np.argsort(class_sizes, kind="stable"))[class_indices]
    group_values, group_indices = np.unique(
        np.arange(len(labels)) if groups is None else groups, return_inverse=True
    )
    strata = np.full(len(group_values), len(class_sizes))
    np.minimum.at(strata, group_indices, rarity_ranks)
    order = np.lexsort((np.random.default_rng(seed).random(len(group_values)), strata))
    return np.asarray(np.argsort(order)[group_indices])
