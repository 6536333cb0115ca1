"""Every speed ratio, each measured beside its baseline: python -m benchmarks"""

from itertools import chain

from benchmarks import answer_speed, command_speed, training_speed
from benchmarks.measuring import print_table

print_table(chain(answer_speed.rows(), command_speed.rows(), training_speed.rows()))
