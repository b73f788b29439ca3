"""A job of work.py, chosen with --work, as mrjob runs it."""

from mrjob.job import MRJob
from mrjob.step import MRStep
from work import JOBS


class Work(MRJob):
    FILES = ("work.py",)

    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--work")

    def steps(self):
        roles = JOBS[self.options.work]
        mapper = roles["mapper"]
        return [MRStep(**{**roles, "mapper": lambda _, line: mapper(line)})]


if __name__ == "__main__":
    Work.run()
