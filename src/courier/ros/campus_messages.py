"""Doors, lifts and the fleet's briefs, to and from ROS messages."""

import numpy as np
from campus_courier import msg as ours
from campus_courier import srv

from courier import messages as m
from courier.errors import InputError
from courier.geometry import Pose
from courier.ros import fields as f
from courier.ros.stack_messages import status_from_ros, status_to_ros
from courier.tasks import Action, Brief, Report, Task


def request_to_ros(request: m.PassageRequest) -> ours.PassageRequest:
    return ours.PassageRequest(stamp=f.time(request.stamp), name=request.name, level=request.level)


def request_from_ros(request: ours.PassageRequest) -> m.PassageRequest:
    return m.PassageRequest(f.seconds(request.stamp), request.name, request.level)


def state_to_ros(s: m.PassageState) -> ours.PassageState:
    return ours.PassageState(stamp=f.time(s.stamp), name=s.name, level=s.level, open=s.open, in_service=s.in_service)


def state_from_ros(s: ours.PassageState) -> m.PassageState:
    return m.PassageState(f.seconds(s.stamp), s.name, s.level, s.open, s.in_service)


def brief_to_ros(brief: Brief) -> srv.Brief.Request:
    tasks = [_task_to_ros(brief.task)] if brief.task else []
    return srv.Brief.Request(task=tasks, leases=list(brief.leases), refused=list(brief.refused))


def brief_from_ros(brief: srv.Brief.Request) -> Brief:
    return Brief(_task_from_ros(brief.task[0]) if brief.task else None, tuple(brief.leases), tuple(brief.refused))


def _task_to_ros(task: Task) -> ours.Task:
    spot = task.place
    place = ours.Spot(name=spot.name, level=spot.level, x=float(spot.x), y=float(spot.y))
    amounts = {"weight": float(task.weight_kg), "charge": float(task.charge), "via": f.packed(np.array(task.via))}
    return ours.Task(id=task.id, action=task.action, place=place, order=task.order, code=task.code, **amounts)


def _task_from_ros(task: ours.Task) -> Task:
    if task.action not in tuple(Action):
        raise InputError(f"There is no action '{task.action[:40]}'. The actions are {', '.join(Action)}.")
    place = m.Spot(task.place.name, task.place.x, task.place.y, task.place.level)
    via = tuple(zip(task.via[::2], task.via[1::2], strict=False))
    return Task(task.id, Action(task.action), place, task.order, task.code, task.weight, task.charge, via)


def report_to_ros(report: Report) -> srv.Brief.Response:
    names = {field: list(getattr(report, field)) for field in ("aboard", "wants", "holds")}
    standing = {"level": report.level, "pose": np.array(report.pose, float), "charge": float(report.charge)}
    work = {"task": report.task, "status": status_to_ros(report.status), "stopped": report.stopped}
    return srv.Brief.Response(**standing, **work, **names)


def report_from_ros(report: srv.Brief.Response) -> Report:
    standing = report.level, Pose(*report.pose.tolist()), report.charge
    names = tuple(report.aboard), tuple(report.wants), tuple(report.holds)
    return Report(*standing, report.task, status_from_ros(report.status), *names, report.stopped)
