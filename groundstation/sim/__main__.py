"""The simulator's process. It answers each line on standard input with the truth, and ends when that closes."""

import sys
import threading

from groundstation.link.processes import read_settings
from groundstation.sim.realtime import Simulator
from groundstation.sim.settings import Question, SimulatorSettings


def answer_the_judge() -> None:
    for line in sys.stdin.buffer:
        if fault := Question.model_validate_json(line).fault:
            simulator.inject(fault)
        print(simulator.truth().model_dump_json(), flush=True)


simulator = Simulator(read_settings(SimulatorSettings))
judge = threading.Thread(target=answer_the_judge)
judge.start()
simulator.run(keep_going=judge.is_alive)
