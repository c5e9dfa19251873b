"""From a stage's settings to the objects that train it."""

from copy import deepcopy
from functools import partial
from inspect import signature
from typing import Any

import torch

from shiftlab.cli.instantiate import factory, find_target
from shiftlab.cli.plan import Stage
from shiftlab.cli.settings import Settings
from shiftlab.data.batches import Inputs, OpenInputs, Requests
from shiftlab.data.datamodule import ShiftDataModule
from shiftlab.data.features import Features
from shiftlab.data.pixels import Augment, Pixels
from shiftlab.data.sampling import steps_per_epoch
from shiftlab.data.task import Part, TargetLabels
from shiftlab.errors import UserError
from shiftlab.hardware import eval_batch_size, seed_torch
from shiftlab.methods.base import Method
from shiftlab.methods.supervised import Supervised
from shiftlab.methods.uda.base import AdaptationModule
from shiftlab.models.net import Architecture, Net, build_net
from shiftlab.models.teacher import Teacher
from shiftlab.preprocessing import Preprocessing
from shiftlab.seeding import derive_seed
from shiftlab.training.best_model import SelectionRule
from shiftlab.training.fit import Training
from shiftlab.validators.base import Validator


def assemble(
    stage: Stage,
    device: torch.device,
    *,
    label: str,
    source_only: Net | None = None,
    teacher: Net | None = None,
    target_labels: TargetLabels | None = None,
) -> Training:
    settings, data = stage.settings, stage.settings["data"]
    if source_only:
        net = deepcopy(source_only).at_feature_layer(settings["model"]["feature_layer"])
    else:
        net = new_net(stage, settings["model"]["pretrained"])
    frozen = settings["model"]["frozen"]
    trained = net.without_trunk() if frozen else net
    # Apart from the method, which may change the net as it is built.
    start = Supervised(net=deepcopy(trained), **_shared(settings)) if source_only else None
    method = build_method(stage, trained, teacher)
    validators = build_validators(settings, target_labels)

    augment = build_augment(settings)
    # Without augmentation an image always gives the teacher's trunk the same input.
    teacher_inputs = _inputs(teacher, True, device) if teacher and not augment else None
    datamodule = ShiftDataModule(
        task=stage.task,
        inputs=_inputs(net, frozen, device),
        teacher_inputs=teacher_inputs,
        adaptation=_requests(method) if isinstance(method, AdaptationModule) else None,
        validated={split for validator in validators for split in validator.reads},
        sampler=factory("protocol.sampler", settings["protocol"]["sampler"]),
        augment=augment,
        batch_size=data["batch_size"],
        eval_batch_size=1024 if frozen else eval_batch_size(data["image_size"], device),
        steps=settings["steps"],
        validations=settings["validations"],
        seed=settings["seed"],
        workers=data["workers"],
    )
    return Training(
        label=label,
        task=stage.task,
        method=method,
        data=datamodule,
        source_only=start,
        frozen_trunk=net.trunk if frozen else None,
        selector=validators[0],
        validators=validators,
        rule=SelectionRule(
            settings["validator"]["source_threshold"],
            settings.get("source_only_may_win", False),
            settings["patience"],
        ),
        trainer_options=settings["trainer"],
    )


def preprocessing(settings: Settings) -> Preprocessing:
    return Preprocessing(settings["data"]["image_size"], settings["data"]["crop_fraction"])


def new_net(stage: Stage, pretrained: bool) -> Net:
    model = stage.settings["model"]
    architecture = Architecture(
        trunk=model["name"],
        classifier=model["classifier"],
        classes=stage.task.classes,
        preprocessing=preprocessing(stage.settings),
        feature_layer=model["feature_layer"],
    )
    seed_torch(derive_seed(stage.settings["seed"], "net"))
    return build_net(architecture, pretrained)


def build_method(stage: Stage, net: Net, teacher: Net | None) -> Method:
    settings = stage.settings
    given = _shared(settings) | ({"teacher": Teacher(teacher)} if teacher else {})
    if issubclass(find_target("method", settings["method"]), AdaptationModule):
        size = sum(len(part.rows) for part in stage.task.target_train)
        epoch_steps = steps_per_epoch(size, settings["data"]["batch_size"])
        given |= {"target_size": size, "epoch_steps": epoch_steps}
    make = factory("method", settings["method"], without=("name",))
    seed_torch(derive_seed(settings["seed"], "method"))
    return make(net=net, **given)


def build_augment(settings: Settings) -> Augment | None:
    transform = settings["augment"]["transform"]
    if not transform:
        return None
    make = factory("augment.transform", transform)
    takes_size = "image_size" in signature(make).parameters
    return make(image_size=settings["data"]["image_size"]) if takes_size else make()


def build_validators(settings: Settings, labels: TargetLabels | None) -> list[Validator]:
    """The selector, then those that are only recorded."""
    selector = settings["validator"]
    recorded = {name: node for name, node in settings["recorded"].items() if node}
    nodes = {selector["name"]: selector}
    nodes |= {name: node for name, node in recorded.items() if name not in nodes}
    validators = []
    for name, node in nodes.items():
        make = factory("validator", node, without=("name", "source_threshold", "reads_source"))
        kind = find_target("validator", node)
        if labels is None and "target_train" in kind.reads:
            raise UserError(
                f"pretrain.validator cannot be {name}: that stage sees no target image."
            )
        if labels and kind.uses_target_labels:
            make = partial(make, target_labels=torch.from_numpy(labels.train))
        validators.append(make(name=name))
    return validators


def _shared(settings: Settings) -> dict[str, Any]:
    return {
        "optimizer": factory("optimizer", settings["optimizer"]),
        "scheduler": factory("scheduler", settings["scheduler"]),
        "reduction": settings["protocol"]["reduction"],
        "trunk_lr_scale": settings["protocol"]["pretrained_trunk_lr_scale"]
        if settings["model"]["pretrained"]
        else 1.0,
        "steps": settings["steps"],
        "seed": settings["seed"],
    }


def _requests(method: AdaptationModule) -> Requests:
    steers = hasattr(method, "target_weights")
    weights = partial(method.get_buffer, "target_weights") if steers else None
    return Requests(method.views, method.balances_source, weights)


def _inputs(net: Net, cache_features: bool, device: torch.device) -> OpenInputs:
    opened: dict[str, Inputs] = {}

    def open_inputs(part: Part) -> Inputs:
        if part.domain not in opened:
            pixels = Pixels(part.images, net.architecture.preprocessing)
            opened[part.domain] = Features(net, pixels, device) if cache_features else pixels
        return opened[part.domain]

    return open_inputs
