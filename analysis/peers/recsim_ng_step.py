"""The RecSim NG side of analysis/benchmark.py, run by the Python of RecSim NG's own environment.

Its arguments are the numbers of users, items, dimensions and steps. In a step, every user chooses from a list of ten by
a multinomial logit. For each line of standard input, `personal` or `fixed`, it runs the steps and prints their seconds.
A personal list is the user's best unconsumed items by fixed factors, and the fixed list is the same for everyone.

The steps are compiled both as a graph and by XLA, before the clock starts, and the faster of the two counts.
"""

import sys
import time

import tensorflow as tf
from recsim_ng.core import network, value, variable
from recsim_ng.entities.choice_models import selectors
from recsim_ng.lib.tensorflow import runtime

N_USERS, N_ITEMS, DIM, N_STEPS = map(int, sys.argv[1:])
K = 10
tastes, user_factors = tf.random.normal((2, N_USERS, DIM), stddev=0.5)
traits, item_factors = tf.random.normal((2, N_ITEMS, DIM), stddev=0.5)
choice_model = selectors.MultinomialLogitChoiceModel((N_USERS,), nochoice_logits=tf.fill((N_USERS,), 2.5))


def taken_from(slates):
    """Return the item that each user takes, or -1."""
    utilities = tf.einsum("ud,ukd->uk", tastes, tf.gather(traits, slates))
    slots = choice_model.choice(utilities).get("choice")
    return selectors.get_chosen(value.Value(item=slates), slots).get("item")


def personal_step(previous):
    penalties = previous.get("state")
    slates = tf.math.top_k(tf.matmul(user_factors, item_factors, transpose_b=True) + penalties, K).indices
    return value.Value(state=penalties + tf.one_hot(taken_from(slates), N_ITEMS, -1e9, 0.0))


def fixed_step(previous):
    slates = tf.tile(tf.range(K)[None], (N_USERS, 1))
    return value.Value(state=previous.get("state") + tf.cast(taken_from(slates) >= 0, tf.float32))


def compiled(step, state_shape):
    """Return the simulation as two compiled functions, each of which has run once."""
    users = variable.Variable(name="users", spec=value.ValueSpec(state=value.FieldSpec()))
    users.initial_value = variable.value(lambda: value.Value(state=tf.zeros(state_shape)))
    users.value = variable.value(step, (users.previous,))
    simulation = runtime.TFRuntime(network.Network([users]))
    functions = [
        tf.function(lambda: simulation.execute(N_STEPS)["users"].get("state"), jit_compile=uses_xla)
        for uses_xla in (False, True)
    ]
    for function in functions:
        function()
    return functions


def seconds(function):
    start = time.perf_counter()
    function().numpy()
    return time.perf_counter() - start


simulations = {"personal": compiled(personal_step, (N_USERS, N_ITEMS)), "fixed": compiled(fixed_step, (N_USERS,))}
for line in sys.stdin:
    print(min(map(seconds, simulations[line.strip()])), flush=True)
