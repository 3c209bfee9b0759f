"""A simulated crawl of a site that a test has written out."""

from tests.simulator.run import Simulation

HOME = "http://a.example"


def simulate(site, items=lambda reply: (), limit=3000, **settings):
    simulation = Simulation(site, HOME + "/", settings, items, limit=limit)
    return simulation, simulation.run()


def fetched(simulation, part):
    return len({url for url in simulation.requests if part in url})
