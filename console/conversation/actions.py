"""What a person does in a timeline. The result reaches the page over its socket."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django_htmx.http import HttpResponseClientRedirect

from console.conversation.composer import Composer
from console.guards import SignedInRequest
from console.refusals import action
from taskbay.agents.models import Agent
from taskbay.tasks import withdrawal
from taskbay.tasks.closing import close_task
from taskbay.tasks.models import Action, Command, Task
from taskbay.tasks.submit import Submission, send_again, submit


@action
def send(request: SignedInRequest, pk: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent.objects.readable_by(request.user), pk=pk)
    composer = Composer(request.user, agent, data=request.POST, files=request.FILES)
    submission = composer.submission()
    return sent(request, submit(request.user, submission), submission.conversation_id)


@action
def again(request: SignedInRequest, pk: UUID) -> HttpResponse:
    command = get_object_or_404(Command.objects.readable_by(request.user), pk=pk)
    return sent(request, send_again(request.user, command), command.conversation_id)


@action
def withdraw(request: SignedInRequest, pk: UUID) -> HttpResponse:
    command = get_object_or_404(Command.objects.readable_by(request.user), pk=pk)
    withdrawal.withdraw(request.user, command)
    return sent(request, command, command.conversation_id)


@action
def cancel(request: SignedInRequest, pk: UUID) -> HttpResponse:
    task = get_object_or_404(Task.objects.readable_by(request.user), pk=pk)
    submission = Submission(agent=task.agent, action=Action.CANCEL, task_id=task.pk)
    return sent(request, submit(request.user, submission), task.conversation_id)


@action
def close(request: SignedInRequest, pk: UUID) -> HttpResponse:
    close_task(request.user, get_object_or_404(Task.objects.readable_by(request.user), pk=pk))
    return HttpResponse(status=204)


def sent(request: SignedInRequest, command: Command, shown: UUID | None) -> HttpResponse:
    """Stay on the page, unless the command went to another conversation than it shows."""
    url = command.conversation.get_absolute_url()
    if "HX-Request" not in request.headers:
        return redirect(url)
    if command.conversation_id == shown:
        return HttpResponse(status=204)
    return HttpResponseClientRedirect(url)
