"""An agent's episode while it is being recorded. Each step is on disk before its call returns."""

import json
import threading
import time
from typing import Any

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.ids import digest, new_id
from memory_layer.base.payload import MAX_BYTES, Json
from memory_layer.base.secrets import mask_secrets
from memory_layer.lessons.episode import Episode, EpisodeAttempt, EpisodeEvent, scalars
from memory_layer.lessons.store import Store

_PARTS = ("observation", "decision", "action", "reward")


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def check_reward(reward: float | None) -> None:
    if reward is not None and not (isinstance(reward, int | float) and 0 <= reward <= 1):
        raise MemoryLayerError(f"an episode's reward is from 0 to 1, not {reward!r}")


def _checked_ok(ok: Any) -> bool:
    if ok not in (True, False):
        raise MemoryLayerError(f"`ok` is True or False, not {ok!r}")
    return bool(ok)


def as_text(fields: Json) -> str:
    """A step as it is stored, or else the reason why it can't be."""
    if not isinstance(fields["inputs"], dict):
        raise MemoryLayerError("`inputs` must be a dict, of names and values")
    plain = json.loads(json.dumps(fields, default=_plain), parse_constant=lambda _: None)
    if not isinstance(plain.get("reward"), int | float | None):
        raise MemoryLayerError(f"a step's reward is a number, not {plain['reward']!r}")
    text = json.dumps(mask_secrets(plain), ensure_ascii=False).encode(errors="replace").decode()
    if len(text) > MAX_BYTES:
        raise MemoryLayerError(
            f"a step is limited to {MAX_BYTES} characters, and this has {len(text)}"
        )
    return text


def _assemble(
    episode_id: str, drafts: list[tuple[float, Json]], outcome: str, code: str | None, ended: float
) -> tuple[Episode, list[EpisodeEvent]]:
    (began, start), steps = drafts[0], drafts[1:]
    events: list[EpisodeEvent] = []

    def log(kind: str, wall_time: float, data: Json, **more: Any) -> None:
        seq, parent = len(events) + 1, events[-1].id if events else None
        place = {"seq": seq, "id": f"{episode_id}:{seq}", "parent": parent}
        own = {"type": kind, "source": "planner", "wall_time": wall_time, "data": data}
        events.append(EpisodeEvent.model_validate(place | own | more))

    log("goal", began, {"message": start["goal"], "inputs": start["inputs"]})
    tries: list[EpisodeAttempt] = []
    for wall_time, step in steps:
        for kind in (kind for kind in _PARTS if step[kind] is not None):
            log(kind, wall_time, {"message": step[kind]}, phase=step["phase"])
        action = None if step["action"] is None else str(step["action"])[:200]
        if tries and not tries[-1].ok and tries[-1].then is None:
            tries[-1].then = action
        if step["ok"] is not None:
            inputs = scalars(start["inputs"] | step["inputs"])
            failure = None if step["ok"] else step["code"] or "failed"
            own = {"phase": step["phase"] or "", "ok": step["ok"], "action": action}
            tries.append(EpisodeAttempt(**own, code=failure, inputs=inputs))
            kind = "success" if step["ok"] else "fail"
            log(kind, wall_time, {"inputs": step["inputs"]}, phase=step["phase"], code=failure)
    if not tries and outcome in ("succeeded", "failed"):
        inputs = scalars(start["inputs"])
        failure = None if outcome == "succeeded" else code or "failed"
        tries = [EpisodeAttempt(phase="", ok=failure is None, code=failure, inputs=inputs)]
    ending = {"succeeded": "success", "failed": "fail"}.get(outcome, "interrupt")
    log(ending, ended, {}, code=code, scope="task")
    actions = [str(step["action"])[:200] for _, step in steps if step["action"] is not None]
    episode = Episode(
        **{key: start[key] for key in ("goal", "task", "version")},
        episode_id=episode_id,
        origin="agent",
        era=digest(start["version"])[:12],
        wall_time=began,
        duration=max(0, ended - began),
        outcome=outcome,
        code=code,
        tries=tries,
        actions=actions[:100],
        phases=list(dict.fromkeys(step["phase"] or "" for _, step in steps)),
    )
    return episode, events


def _close(
    store: Store, episode_id: str, outcome: str, code: str | None, ended: float, *judgement: Any
) -> Episode | None:
    with store.transaction():
        rows = store.db.execute(
            "SELECT wall_time, body FROM drafts WHERE episode = ? ORDER BY rowid", (episode_id,)
        )
        drafts = [(wall_time, json.loads(body)) for wall_time, body in rows]
        store.db.execute("DELETE FROM drafts WHERE episode = ?", (episode_id,))
        if not drafts or "goal" not in drafts[0][1]:
            return None
        episode, events = _assemble(episode_id, drafts, outcome, code, ended)
        store.add_episode(episode, events, *judgement)
        store.put("agent_era", episode.era)
    return episode


def close_abandoned(store: Store, before: float) -> None:
    for episode_id, last in store.db.execute(
        "SELECT episode, max(wall_time) FROM drafts GROUP BY 1 HAVING max(wall_time) < ?", (before,)
    ).fetchall():
        _close(store, episode_id, "interrupted", None, last)


class Trace:
    """An episode in progress, from `Experience.start`. A `with` ends it, as failed if it raises."""

    def __init__(self, store: Store, lock: "threading.RLock", start: Json) -> None:
        self.id = f"agent-{new_id()[:12]}"
        self._store, self._lock = store, lock
        self._ended = False
        self._write(start)

    def _write(self, fields: Json) -> None:
        if self._ended:
            raise MemoryLayerError(f"the episode {self.id} has ended")
        row = (self.id, time.time(), as_text(fields))
        with self._lock, self._store.transaction():
            self._store.db.execute("INSERT INTO drafts VALUES (?, ?, ?)", row)

    def step(
        self,
        *,
        observation: Any = None,
        decision: Any = None,
        action: Any = None,
        reward: float | None = None,
        phase: str | None = None,
        inputs: Json | None = None,
        ok: bool | None = None,
        code: str | None = None,
    ) -> None:
        """With `ok`, or a failure's `code`, the step counts as an attempt at its `phase`."""
        said = dict(zip(_PARTS, (observation, decision, action, reward), strict=True))
        if ok is not None:
            ok = _checked_ok(ok)
        elif code:
            ok = False
        said |= {"phase": phase and str(phase), "inputs": inputs or {}}
        self._write(said | {"ok": ok, "code": code and str(code)})

    def end(
        self,
        ok: bool,
        *,
        code: str | None = None,
        reward: float | None = None,
        verdict: str | None = None,
    ) -> Json:
        """Gives the judged episode. `reward` and `verdict` take the place of the rules' own."""
        check_reward(reward)
        return self._end("succeeded" if _checked_ok(ok) else "failed", code, reward, verdict)

    def _end(self, outcome: str, code: str | None, *judgement: Any) -> Json:
        with self._lock:
            episode = _close(self._store, self.id, outcome, code, time.time(), *judgement)
        self._ended = True
        if episode is None:
            raise MemoryLayerError(f"the episode {self.id} has ended")
        return episode.row()

    def __enter__(self) -> "Trace":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if not self._ended:
            outcome = "succeeded"
            if kind:
                outcome = "failed" if issubclass(kind, Exception) else "interrupted"
            self._end(outcome, kind.__name__ if kind else None)
