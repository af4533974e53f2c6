"""What a person does in a timeline. The result reaches the page over its socket."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django_htmx.http import HttpResponseClientRedirect

from console.common.guards import SignedInRequest, action
from console.conversations.forms import Composer
from taskbay.agents.models import Agent
from taskbay.tasks import titles
from taskbay.tasks.commands import cancellation
from taskbay.tasks.commands.cancellation import close_task
from taskbay.tasks.commands.submit import Submission, send_again, submit
from taskbay.tasks.models import Action, Command, Conversation, Task
from taskbay.tasks.push import check_again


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
    cancellation.withdraw(request.user, command)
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


@action
def check(request: SignedInRequest, pk: UUID) -> HttpResponse:
    check_again(request.user, get_object_or_404(Task.objects.readable_by(request.user), pk=pk))
    return HttpResponse(status=204)


@action
def rename(request: SignedInRequest, pk: UUID) -> HttpResponse:
    conversation = get_object_or_404(Conversation.objects.readable_by(request.user), pk=pk)
    titles.rename(request.user, conversation, request.POST.get("title", ""))
    return HttpResponse(status=204)


def sent(request: SignedInRequest, command: Command, shown: UUID | None) -> HttpResponse:
    """Stay on the page, unless the command went to another conversation than it shows."""
    url = command.conversation.get_absolute_url()
    if "HX-Request" not in request.headers:
        return redirect(url)
    if command.conversation_id == shown:  # Until the page has this version, it is behind.
        return HttpResponse(status=204, headers={"Taskbay-Version": str(command.entry.version)})
    return HttpResponseClientRedirect(url)
