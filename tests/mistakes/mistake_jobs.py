"""Runs a scenario and takes its messages apart."""
import re

from harness import Result, Settings, build, run

PATHS = ["direct", "tcp"]
CHECK = {"SHMEM_CHECK": "1"}
FROM_MAIN = r", from scenario\.h:\d+"


def without_callers(text: str) -> str:
    return re.sub(r", from \S+:\d+", "", text)


def scenario(program: str, name: str, path: str, pes: int = 3, env: Settings | None = None,
             limit: float = 20) -> Result:
    return run(build(f"tests/mistakes/{program}.c"), name, pes=pes, path=path, env=env, limit=limit)


def told(result: Result, pe: int, key: str) -> str:
    """The last value that a PE printed with TELL."""
    return str(re.findall(rf"^{pe} {key} (.*)$", result.out, re.M)[-1])


def messages(result: Result) -> list[tuple[int, str, str]]:
    """The PE, the call and the cause of each line. The job must have failed, and have said nothing else."""
    assert result.status == 1, result
    lines = [line for line in result.err.splitlines() if not re.match(r"oshrun: PEs? [-\d, ]+ also said: ", line)]
    found = [re.fullmatch(r"quietus: PE (\d+): (\w+): (.*)", line) for line in lines]
    assert lines and all(found), result
    return [(int(match[1]), match[2], match[3]) for match in found if match]


def only_message(result: Result) -> tuple[int, str, str]:
    said = messages(result)
    assert len(said) == 1, result
    return said[0]
