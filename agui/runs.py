"""A run is one command."""

from dataclasses import asdict, replace

from agui import interrupts
from agui.inputs import Resume, RunInput
from taskbay.accounts.models import User
from taskbay.agents.access import operable_skills
from taskbay.agents.models import Agent
from taskbay.errors import Conflict, Forbidden, Invalid, NotFound
from taskbay.protocol import exactjson
from taskbay.protocol.parts import DataPart, TextPart
from taskbay.tasks import forms
from taskbay.tasks.commands import questions
from taskbay.tasks.commands.submit import Submission, accept, conversation_in, submit_once
from taskbay.tasks.models import Action, Command, Conversation, Task
from taskbay.tasks.models.conversations import admitted


def start_run(user: User, agent: Agent, run: RunInput) -> Command:
    """Accept a run, or return the command that its id already made. Raises `Refusal`."""
    resume = run.resume and asdict(run.resume)
    request = Submission(
        agent=agent,
        key=f"ag-ui:{exactjson.digest(run.run_id)}",
        identity=[str(agent.pk), run.thread_id, run.skill_id, run.text, resume],
    )
    try:
        command = submit_once(user, request, lambda: accept(user, _address(user, request, run)))
    except Conflict as error:
        if error.code != "key_reused":
            raise
        message = "That runId was used for a run with other content."
        raise Conflict(message, code=error.code) from None
    if not Command.objects.readable_by(user).filter(pk=command.pk).exists():
        raise NotFound("You may no longer read that run.")
    if command.awaits_approval:
        link = interrupts.link_to(command.entry.approvals.get())
        message = f"The reply is stored, and is sent once it is approved at {link}"
        raise Conflict(f"{message} Repeat this run then.", code="awaits_approval")
    return command


def _address(user: User, request: Submission, run: RunInput) -> Submission:
    agent = request.agent
    skills = operable_skills(user, agent)
    if not skills:
        raise Forbidden(f"You may read {agent}, but not operate it.")
    thread = conversation_in(user, agent, run.thread_id)
    if thread and "" not in skills:
        raise Forbidden("A grant on one skill cannot be used in an existing thread.")
    if run.resume:
        task = _interrupted_task(user, agent, run.thread_id, run.resume)
        return _answer(replace(request, question_id=run.resume.interrupt_id), task, run.resume)
    if thread:
        _check_nothing_waits(thread)
    only_skill = next(iter(skills)) if len(skills) == 1 else ""
    return replace(
        request,
        parts=(TextPart(run.text),),
        context_id=run.thread_id,
        skill_id=run.skill_id or only_skill,
    )


def _check_nothing_waits(thread: Conversation) -> None:
    if task := thread.tasks.waiting().first():
        _check_no_approval(task)
        raise Conflict(
            f"The interrupt {interrupts.id_of(task)} is open. Answer or cancel it with `resume`.",
            code="interrupt_open",
        )


def _interrupted_task(user: User, agent: Agent, thread_id: str, resume: Resume) -> Task:
    task_id = interrupts.task_id_in(resume.interrupt_id)
    task = agent.tasks.filter(admitted(user), pk=task_id).first() if task_id else None
    if not task or thread_id not in (task.conversation.context_id, task.context_id):
        raise Conflict("This thread has no such interrupt.", code="unknown_interrupt")
    questions.check_open(task, resume.interrupt_id)
    return task


def _answer(reply: Submission, task: Task, resume: Resume) -> Submission:
    if resume.cancels:
        return replace(reply, action=Action.CANCEL)
    _check_no_approval(task)
    if form := forms.open_form(task):
        values = forms.clean_values(form, resume.payload)
        return replace(reply, parts=(forms.part_of(values),), structured=True)
    match resume.payload:
        case None:
            raise Invalid("resume[0].payload is required: it is what the agent gets.")
        case str(text):
            return replace(reply, parts=(TextPart(text),))
    return replace(reply, parts=(DataPart(resume.payload, media_type="application/json"),))


def _check_no_approval(task: Task) -> None:
    if approval := task.approvals.pending().first():
        link = interrupts.link_to(approval)
        raise Conflict(f"A run cannot answer an approval. Decide on it at {link}", code="held")
