import torch
from hypothesis import given
from hypothesis import strategies as st

from codream.world_model.data.latents import LatentDataset

EPISODES = st.lists(st.tuples(st.integers(2, 12), st.booleans()), min_size=1, max_size=6)


@given(EPISODES, st.integers(0, 4), st.none() | st.integers(1, 5))
def test_segments_stay_in_one_episode_and_exclude_terminal_rows(episodes, step_count, spacing):
    first, terminated, expected = [], [], []
    for row_count, terminates in episodes:
        for offset in range(0, row_count - terminates - step_count, spacing or row_count):
            expected.append([len(first) + offset + step for step in range(step_count + 1)])
        first += [row == 0 for row in range(row_count)]
        terminated += [terminates and row == row_count - 1 for row in range(row_count)]
    data = LatentDataset(None, None, torch.tensor(first), None, None, torch.tensor(terminated))
    assert data.find_segments(step_count, spacing).tolist() == expected


def test_history_rows_stay_in_one_episode():
    data = LatentDataset(None, None, torch.tensor([1, 0, 0, 0, 1, 0, 0]).bool(), None, None, None)
    rows = data.get_history_rows(torch.tensor([1, 3, 4, 6]), length=3)
    assert rows.tolist() == [[0, 0, 1], [1, 2, 3], [4, 4, 4], [4, 5, 6]]
