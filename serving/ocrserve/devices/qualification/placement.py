"""Where a device really runs each shape, and what its files weigh."""

from collections import Counter
from collections.abc import Mapping

from ocrserve.devices.qualification.trial import Figures, Trial
from ocrserve.engines.coreml import routes
from ocrserve.engines.coreml.engine import CoreMlNetwork
from ocrserve.errors import InferenceError


def placement(trial: Trial) -> Figures:
    faults: list[str] = []
    plans = trial.details["placement"] = {}
    for network in trial.candidate.model.networks:
        if not isinstance(network, CoreMlNetwork):
            # A CUDA session does not open if any node would run on the CPU.
            for job in network.warm_ups():
                try:
                    job()
                except InferenceError as error:
                    faults.append(str(error))
            continue
        envelope = trial.acceptance.envelopes.get("detector" if network.stage == "detector" else "recogniser", {})
        for route in network.all_routes:
            name = " ".join(filter(None, route))
            try:
                plans[name] = placed = network.placement(route)
                fault = misplacement(route.units, placed, envelope)
            except InferenceError as error:
                fault = str(error)
            faults += [f"{name}: {fault}"] if fault else []
    trial.details["placement_faults"] = faults
    return {"misplaced_routes": len(faults)}


def misplacement(units: str, placed: Mapping[str, Counter[str]], envelope: Mapping[str, int]) -> str | None:
    wanted, allowed = ("NeuralEngine", Counter(envelope)) if units == routes.NEURAL_ENGINE else ("GPU", Counter())
    if not placed.get(wanted):
        return f"no operation is on the {wanted}"
    elsewhere = sum((count for device, count in placed.items() if device != wanted), Counter[str]()) - allowed
    return f"{dict(elsewhere)} are not on the {wanted}" if elsewhere else None


def size(trial: Trial) -> Figures:
    networks = (network for network in trial.candidate.model.networks if isinstance(network, CoreMlNetwork))
    return {"added_mib": sum(network.packages.size for network in networks) / 2**20}
