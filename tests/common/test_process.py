import threading

from codream.common.process import file_lock


def test_file_lock_blocks_until_released(tmp_path):
    order = []

    def run_second():
        with file_lock(tmp_path / "stage.lock"):
            order.append("second")

    with file_lock(tmp_path / "stage.lock"):
        thread = threading.Thread(target=run_second)
        thread.start()
        thread.join(0.3)
        order.append("first")
    thread.join()
    assert order == ["first", "second"]
