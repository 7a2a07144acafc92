"""Random models and feeds, and their answers by enumeration. Nothing here comes from the product."""

import itertools
import json
import math

START = 1_767_225_600
RELIABILITY = {"a": 0.9, "b": 0.9, "rumour": 0.6, "oracle": 1.0}


def random_row(random, size, zeros):
    weights = [0.0 if random.random() < zeros else random.uniform(0.05, 1) ** 3 for _ in range(size)]
    weights[random.randrange(size)] += 0.1
    return [weight / sum(weights) for weight in weights]


def random_model(random, defaults=0, zeros=0.0, **more):
    """A model file's content, with up to 6 variables, and defaults on those without parents."""
    variables = {}

    def table(parents, size):
        if not parents:
            return random_row(random, size, zeros)
        return {state: table(parents[1:], size) for state in variables[parents[0]]["states"]}

    for n in range(max(defaults + 1, random.randint(2, 6))):
        states = [f"s{state}" for state in range(random.randint(2, 3))]
        parents = random.sample(sorted(variables), random.randint(min(1, defaults), min(n, 3))) if n >= defaults else []
        variables[f"V{n}"] = {"states": states, "parents": parents, "table": table(parents, len(states))}
    ladders = {
        name: {
            "held": random_row(random, len(variables[name]["states"]), zeros * 2),
            "retracted": "own",
            "reversed": random_row(random, len(variables[name]["states"]), zeros),
        }
        for name in list(variables)[:defaults]
    }
    sources = {"rumour": {"reliability": 0.6}, "oracle": {"reliability": 1}}
    return {"variables": variables, "defaults": ladders, "sources": sources, **more}


def random_feed(random, model, length, zeros=0.0):
    for n in range(length):
        name = random.choice(sorted(model["variables"]))
        report = {"id": f"r{n}", "time": START + n, "source": random.choice(sorted(RELIABILITY)), "variable": name}
        states = model["variables"][name]["states"]
        if random.random() < 0.2:
            yield report | {"retract": True}
        else:
            yield report | {"likelihood": dict(zip(states, random_row(random, len(states), zeros), strict=True))}


def text(model):
    return json.dumps(model)


def levels_in(update):
    return {(entry["source"], entry["variable"]): entry["level"] for entry in update["revised"]}


def weigh(model, standing, levels):
    """The weight of every assignment, given the reports by (source, variable) and the levels that have moved."""
    variables = model["variables"]
    for states in itertools.product(*(variable["states"] for variable in variables.values())):
        world, weight = dict(zip(variables, states, strict=True)), 1.0
        for name, variable in variables.items():
            row = model["defaults"].get(name, {}).get(levels.get((None, name), "held"), "own")
            if row == "own":
                row = variable["table"]
                for parent in variable["parents"]:
                    row = row[world[parent]]
            weight *= row[variable["states"].index(world[name])]
        for (source, name), likelihood in standing.items():
            counted = likelihood[world[name]] / max(likelihood.values())
            level = levels.get((source, name), "trusted" if source in "ab" else "discounted")
            doubt = {"trusted": 0, "discounted": 1 - RELIABILITY[source], "ignored": 1}[level]
            weight *= (1 - doubt) * counted + doubt
        yield world, weight


def probabilities(model, standing, levels):
    """None if the reports are impossible."""
    sums = {name: dict.fromkeys(variable["states"], 0.0) for name, variable in model["variables"].items()}
    total = 0.0
    for world, weight in weigh(model, standing, levels):
        total += weight
        for name, state in world.items():
            sums[name][state] += weight
    return (
        {name: {state: part / total for state, part in each.items()} for name, each in sums.items()} if total else None
    )


def distance(predicted, likelihood):
    return math.dist(list(predicted.values()), [weight / sum(likelihood.values()) for weight in likelihood.values()])


def least_revision(model, cost):
    """The levels with the fewest defaults moved, then the fewest steps, then the lowest cost, which is None for levels
    that fail. Empty if nothing need move; None if nothing helps."""
    names, ladder = list(model["defaults"]), ["held", "retracted", "reversed"]
    options = []
    for steps in itertools.product(range(3), repeat=len(names)):
        levels = {(None, name): ladder[step] for name, step in zip(names, steps, strict=True) if step}
        if len(levels) <= 3 and (value := cost(levels)) is not None:
            options.append(((len(levels), sum(steps), value), levels))
    if not options:
        return None
    size, steps, value = min(rank for rank, _ in options)
    tied = [levels for rank, levels in options if rank[:2] == (size, steps) and rank[2] <= value + 1e-7]
    return tied[0] if len(tied) == 1 else "tied"


def tangled_model(random, **more):
    """One with certain and soft defaults, and perhaps rules, tokens and a constraint."""
    limits = {"distance": random.choice([0.5, 0.6, 1]), "conflict": random.choice([0.3, 0.5, 0.5, 1])}
    settings = {"limits": limits, "policy": random.choice(["guarded", "eager"])} | more
    model = random_model(random, random.choice([1, 2, 3, 5]), random.choice([0, 0, 0.1, 0.25]), **settings)
    variables, defaults, last = model["variables"], model["defaults"], max(model["variables"])
    for name in list(defaults):
        ladder = defaults[name]
        shorter = {"held": ladder["held"], "reversed": ladder["reversed"]}
        defaults[name] = random.choice([ladder, ladder, shorter, "s0", ladder | {"held": "s0", "reversed": "s1"}])
    if random.random() < 0.3:
        defaults[last] = random.choice(["s0", random_row(random, len(variables[last]["states"]), 0)])
    if random.random() < 0.5:
        variables["Sign"], model["tokens"] = {"states": ["s0", "s1"]}, {"holds": 0.7}
        defaults |= {name: state for name, state in [("holds", "yes"), ("Sign", "s0")] if random.random() < 0.5}
        rule = {"if": {"Sign": "s0", "holds": "yes"}, "then": {last: "s0"}, "validity": random.choice([0.9, 1])}
        model["rules"] = [rule]
    if random.random() < 0.5:
        model["constraints"] = [{"variable": last, "state": "s1", "at_least": random.choice([0.05, 0.3, 0.6, 0.9])}]
    return model


def standing_reports(random, model, most=6):
    """Reports with no time, each on a channel of its own."""
    channels = list(itertools.product(["a", "b", "rumour"], sorted(model["variables"])))
    reports, zeros = [], random.choice([0, 0.4, 1])
    for source, name in random.sample(channels, random.randint(2, most)):
        states = model["variables"][name]["states"]
        likelihood = dict(zip(states, random_row(random, len(states), zeros), strict=True))
        reports.append({"source": source, "variable": name, "likelihood": likelihood})
    return reports
