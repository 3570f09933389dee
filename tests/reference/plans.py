"""A study's plan, without running it."""

from dualform.data.reading import Reading
from dualform.methods.plan import Order, plan_of
from dualform.selection.settings import Settings


def plan_for(X, y, methods=None, job="study", **settings):
    order = Order(job, X, y, None, Reading(), methods)
    return plan_of(order, order.read(), Settings(**settings))
