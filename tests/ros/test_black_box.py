"""What a robot keeps of its jobs when the disk allows only so much."""

from courier.core.files import write_json
from courier.ros.nodes import black_box


def test_successes_go_first_and_the_present_job_never(tmp_path, monkeypatch):
    jobs = [tmp_path / f"jobs/20270101-00000{number}-job{number}" for number in range(1, 6)]
    for job, delivered in zip(jobs, (False, True, False, True, True), strict=True):
        write_json(job / "result.json", {"delivered": delivered})
        (job / "bag.mcap").write_bytes(bytes(10_000))
    (own := tmp_path / "jobs/my notes").mkdir()

    def kept(most_bytes):
        monkeypatch.setattr(black_box, "MAX_BYTES", most_bytes)
        return black_box.make_room(tmp_path, jobs[-1]), [number for number, job in enumerate(jobs, 1) if job.exists()]

    assert kept(45_000) == (True, [1, 3, 4, 5])
    assert kept(25_000) == (True, [3, 5])
    assert (kept(5_000), own.exists()) == ((False, [5]), True)
