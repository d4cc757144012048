"""Every GraphQL document that Usher sends. `make schema` checks each against GitHub's schema."""

from functools import cache
from typing import TypeVar

T = TypeVar("T")

PREFERENCES_LABEL = "usher-preferences"  # marks the Action's preferences issues

_REPOSITORY_FIELD = "repository(owner: $owner, name: $name)"
_REPOSITORY_VARS = "$owner: String!, $name: String!"
_THREAD_VARS = f"{_REPOSITORY_VARS}, $number: Int!"
_PAGE_INFO = "pageInfo { more: hasNextPage cursor: endCursor }"
_ACCOUNT = "{ type: __typename login ... on User { id: databaseId } }"
# A classic token needs the scope `read:org` to ask for a team's name.
TEAM_NAME = " ... on Team { login: combinedSlug }"
_REVIEWER = f"requestedReviewer {{ type: __typename ... on User {{ id: databaseId login }}{TEAM_NAME} }}"
_REVIEW = f"author {_ACCOUNT} state submittedAt lastEditedAt authorCanPushToRepository commit {{ oid }}"
_EVENT = f"createdAt actor {_ACCOUNT}"
_SUITE = "id: databaseId app { login: slug } status conclusion "
_SUITE += "workflowRun { event workflow { id: databaseId } file { path } }"
_BLOB = "{ ... on Blob { text byteSize isTruncated } }"
_CONFIG = f"""isPrivate
    yml: object(expression: "HEAD:.github/usher.yml") {_BLOB}
    yaml: object(expression: "HEAD:.github/usher.yaml") {_BLOB}"""
_LABELS = "labels(first: 100) { nodes { name } }"
_BASICS = f"number title body createdAt author {_ACCOUNT} {_LABELS}"
_PROFILE = "id: databaseId login status { indicatesLimitedAvailability expiresAt }"
_WRITTEN = f"id: fullDatabaseId author {_ACCOUNT} body createdAt lastEditedAt editor {_ACCOUNT} viewerDidAuthor"
_REACTIONS = "reactionGroups { content createdAt viewerHasReacted }"
_EARLIER = "pageInfo { more: hasPreviousPage cursor: startCursor }"
_COMMENTS = f"{{ {_EARLIER} nodes {{ {_WRITTEN} nodeId: id createdViaEmail {_REACTIONS} }} }}"
_REVIEW_THREADS = f"""reviewThreads(last: 50) {{
      nodes {{ isResolved comments(last: 10) {{ nodes {{ {_WRITTEN} {_REACTIONS} }} }} }}
    }}"""
_DISCUSSION = f"""{_BASICS} nodeId: id authorAssociation closed locked
    reactionGroups {{
      content viewerHasReacted
      reactors(first: 20) {{
        nodes {{ type: __typename ... on User {{ id: databaseId login }} ... on Bot {{ login }} }}
      }}
    }}
    deletions: timelineItems(last: 20, itemTypes: [COMMENT_DELETED_EVENT]) {{
      nodes {{ type: __typename ... on CommentDeletedEvent {{ {_EVENT} deletedCommentAuthor {_ACCOUNT} }} }}
    }}
    comments(last: 100) @include(if: $inFull) {_COMMENTS}"""
_MERGE = f"mergedAt mergedBy {_ACCOUNT}"
_FILES = "files(first: 100) { nodes { path changeType } }"
_LAST_UPDATED_FIRST = "orderBy: {field: UPDATED_AT, direction: DESC}"
# Only a thread's first few comments are listed, since Usher's comment is nearly always among them.
_LISTED = f"type: __typename number closed locked createdAt updatedAt comments(first: 8) {{ nodes {{ {_WRITTEN} }} }}"
_LATELY_SAID = f"""{_LISTED} reactionGroups {{ content viewerHasReacted }}
    latest: comments(last: 8) {_COMMENTS}"""
_ACTIVE_ISSUES = f"{{ {_PAGE_INFO} nodes {{ {_LATELY_SAID} }} }}"
_ACTIVE_PULLS = f"""{{ {_PAGE_INFO} nodes {{
    {_LATELY_SAID}
    reviews(last: 4) {{ {_EARLIER} nodes {{
      author {_ACCOUNT} state submittedAt lastEditedAt body id: fullDatabaseId
      comments(last: 10) {{ {_EARLIER} nodes {{ {_WRITTEN} publishedAt {_REACTIONS} }} }}
    }} }}
  }} }}"""
_OTHER_PULL = f"""number title createdAt author {_ACCOUNT} {_LABELS} isDraft baseRefName closed closedAt
    closings: timelineItems(last: 1, itemTypes: [CLOSED_EVENT]) {{
      nodes {{ type: __typename ... on ClosedEvent {{ actor {_ACCOUNT} }} }}
    }}
    comments(first: 8) {{ nodes {{ author {_ACCOUNT} body createdAt }} }}"""
_WRITER = "{ user { id: databaseId login } }"
# `refUpdateRule` is the part of a classic protection that needs no `administration` permission.
_BASE = """baseRef {
      target { oid }
      openFromIt: associatedPullRequests(states: OPEN, first: 1) { nodes { number } }
      mergedFromIt: associatedPullRequests(states: MERGED, first: 1) { totalCount }
      protection: refUpdateRule { approvals: requiredApprovingReviewCount needsOwners: requiresCodeOwnerReviews }
      rules(first: 50) { nodes { parameters {
        ... on PullRequestParameters { approvals: requiredApprovingReviewCount needsOwners: requireCodeOwnerReview }
      } } }
    }"""
# These fields, together with the comments, decide whose turn it is.
_MOVES = f"""isDraft baseRefName headRefOid mergeable
    reviewDecision {_BASE}
    commits(last: 5) {{ totalCount nodes {{ commit {{ committedDate author {_WRITER} committer {_WRITER} }} }} }}
    head: commits(last: 1) {{ nodes {{ commit {{ rollup: statusCheckRollup {{ state }} }} }} }}
    reviews(last: 100) {{ nodes {{ {_REVIEW} body id: fullDatabaseId }} }}
    assignees(first: 10) {{ nodes {{ id: databaseId login }} }}
    labelings: timelineItems(last: 20, itemTypes: [LABELED_EVENT]) {{
      nodes {{ type: __typename ... on LabeledEvent {{ {_EVENT} label {{ name }} }} }}
    }}
    unlabelings: timelineItems(last: 20, itemTypes: [UNLABELED_EVENT]) {{
      nodes {{ type: __typename ... on UnlabeledEvent {{ {_EVENT} label {{ name }} }} }}
    }}
    reviewRequests(first: 100) {{ nodes {{ {_REVIEWER} }} }}
    timelineItems(last: 100, itemTypes: [REVIEW_REQUESTED_EVENT, REVIEW_REQUEST_REMOVED_EVENT, ASSIGNED_EVENT,
                                         READY_FOR_REVIEW_EVENT, CONVERT_TO_DRAFT_EVENT, REOPENED_EVENT,
                                         HEAD_REF_FORCE_PUSHED_EVENT, REVIEW_DISMISSED_EVENT, RENAMED_TITLE_EVENT]) {{
      nodes {{
        type: __typename
        ... on ReviewRequestedEvent {{ {_EVENT} {_REVIEWER} }}
        ... on ReviewRequestRemovedEvent {{ {_EVENT} {_REVIEWER} }}
        ... on AssignedEvent {{ {_EVENT} assignee {{ type: __typename ... on User {{ id: databaseId login }} }} }}
        ... on ReadyForReviewEvent {{ {_EVENT} }}
        ... on ConvertToDraftEvent {{ {_EVENT} }}
        ... on ReopenedEvent {{ {_EVENT} }}
        ... on HeadRefForcePushedEvent {{ {_EVENT} }}
        ... on ReviewDismissedEvent {{ {_EVENT} }}
        ... on RenamedTitleEvent {{ {_EVENT} previousTitle }}
      }}
    }}"""

# When a non-nullable field is refused or fails, GitHub makes its parent null. So each such field has its own parent:
# each list is under its own `repository`, and `changedFiles` is under its own `issueOrPullRequest`.
THREAD = f"""query Thread(
  {_THREAD_VARS}, $inFull: Boolean = true, $asToken: Boolean = false, $withActivity: Boolean = false
) {{
  viewer @include(if: $asToken) {{ id: databaseId login }}
  assignable: {_REPOSITORY_FIELD} @include(if: $asToken) {{
    page: assignableUsers(first: 100) {{ nodes {{ {_PROFILE} }} }}
  }}
  homes: {_REPOSITORY_FIELD} @include(if: $asToken) {{
    page: issues(labels: ["{PREFERENCES_LABEL}"], last: 100) {{
      nodes {{ number closed locked author {_ACCOUNT} comments(last: 100) {{ {_EARLIER} nodes {{ {_WRITTEN} }} }} }}
    }}
  }}
  activePulls: {_REPOSITORY_FIELD} @include(if: $withActivity) {{
    page: pullRequests(first: 30, {_LAST_UPDATED_FIRST}) {_ACTIVE_PULLS}
  }}
  activeIssues: {_REPOSITORY_FIELD} @include(if: $withActivity) {{
    page: issues(first: 20, {_LAST_UPDATED_FIRST}) {_ACTIVE_ISSUES}
  }}
  organisation: repository(owner: $owner, name: ".github") {{ {_CONFIG} }}
  {_REPOSITORY_FIELD} {{
    id: databaseId nameWithOwner isArchived contributingGuidelines {{ url }}
    defaultBranchRef {{ name target {{ oid }} }} {_CONFIG}
    size: issueOrPullRequest(number: $number) @include(if: $inFull) {{
      type: __typename ... on PullRequest {{ changedFiles }}
    }}
    thread: issueOrPullRequest(number: $number) {{
      type: __typename
      ... on Issue {{ {_DISCUSSION} }}
      ... on PullRequest {{
        {_DISCUSSION} {_MERGE} {_MOVES}
        latestOpinionatedReviews(first: 100, writersOnly: true) {{ nodes {{ {_REVIEW} }} }}
      }}
      ... on PullRequest @include(if: $inFull) {{ {_FILES} {_REVIEW_THREADS} }}
    }}
  }}
}}"""

COMMENTS = f"""query Comments({_THREAD_VARS}, $size: Int!, $before: String) {{
  {_REPOSITORY_FIELD} {{ thread: issueOrPullRequest(number: $number) {{
    type: __typename
    ... on Issue {{ comments(last: $size, before: $before) {_COMMENTS} }}
    ... on PullRequest {{ comments(last: $size, before: $before) {_COMMENTS} }}
  }} }}
}}"""

REVIEW_THREADS = f"""query ReviewThreads({_THREAD_VARS}) {{
  {_REPOSITORY_FIELD} {{ pullRequest(number: $number) {{ {_REVIEW_THREADS} }} }}
}}"""

ACTIVE_PULLS = f"""query ActivePulls({_REPOSITORY_VARS}, $size: Int!, $after: String) {{
  {_REPOSITORY_FIELD} {{ page: pullRequests(first: $size, after: $after, {_LAST_UPDATED_FIRST}) {_ACTIVE_PULLS} }}
}}"""

ACTIVE_ISSUES = f"""query ActiveIssues({_REPOSITORY_VARS}, $size: Int!, $after: String) {{
  {_REPOSITORY_FIELD} {{ page: issues(first: $size, after: $after, {_LAST_UPDATED_FIRST}) {_ACTIVE_ISSUES} }}
}}"""

MERGED = f"""query Merged({_REPOSITORY_VARS}, $size: Int!, $after: String) {{
  {_REPOSITORY_FIELD} {{
    id: databaseId
    pullRequests(states: MERGED, first: $size, after: $after, {_LAST_UPDATED_FIRST}) {{
      totalCount {_PAGE_INFO}
      nodes {{
        {_BASICS} {_MERGE} {_FILES} updatedAt headRefOid
        commits(last: 1) {{ nodes {{ commit {{ committedDate }} }} }}
        reviews(first: 100) {{ nodes {{ author {_ACCOUNT} state submittedAt commit {{ oid }} }} }}
        lastReviews: reviews(last: 10) {{ nodes {{ author {_ACCOUNT} state submittedAt commit {{ oid }} body }} }}
        comments(first: 20) {{ nodes {{ author {_ACCOUNT} body createdAt }} }}
        lastComments: comments(last: 10) {{ nodes {{ author {_ACCOUNT} body createdAt }} }}
      }}
    }}
  }}
}}"""

PULLS = f"""query Pulls({_REPOSITORY_VARS}, $states: [PullRequestState!], $size: Int!, $after: String) {{
  {_REPOSITORY_FIELD} {{
    page: pullRequests(states: $states, first: $size, after: $after, {_LAST_UPDATED_FIRST}) {{
      {_PAGE_INFO}
      nodes {{
        {_LISTED} headRefOid isDraft
        latest: comments(last: 3) {{ nodes {{ author {_ACCOUNT} createdAt viewerDidAuthor }} }}
        reviews(last: 1) {{ nodes {{ author {_ACCOUNT} state submittedAt }} }}
      }}
    }}
  }}
}}"""

# Review threads are most of a query's cost, so only the latest are read. A comment in an older review thread still
# shows up, as a review with no text.
QUEUE = f"""query Queue({_REPOSITORY_VARS}, $states: [PullRequestState!], $size: Int!, $after: String) {{
  {_REPOSITORY_FIELD} {{
    id: databaseId
    pullRequests(states: $states, first: $size, after: $after, {_LAST_UPDATED_FIRST}) {{
      totalCount {_PAGE_INFO}
      nodes {{
        {_BASICS} {_MOVES} authorAssociation closed updatedAt
        comments(last: 100) {{ nodes {{ {_WRITTEN} authorAssociation }} }}
        reviewThreads(last: 15) {{ nodes {{ isResolved comments(last: 10) {{ nodes {{ {_WRITTEN} }} }} }} }}
      }}
    }}
  }}
}}"""

WAITS = f"""query Waits({_REPOSITORY_VARS}, $size: Int!, $after: String) {{
  {_REPOSITORY_FIELD} {{
    pullRequests(first: $size, after: $after, {_LAST_UPDATED_FIRST}) {{
      {_PAGE_INFO}
      nodes {{
        number title author {_ACCOUNT} createdAt updatedAt closedAt isDraft {_MERGE}
        reviews(first: 20) {{
          nodes {{ author {_ACCOUNT} authorAssociation authorCanPushToRepository state submittedAt }}
        }}
        comments(first: 20) {{ nodes {{ author {_ACCOUNT} authorAssociation body createdAt }} }}
        timelineItems(
          first: 20, itemTypes: [READY_FOR_REVIEW_EVENT, CONVERT_TO_DRAFT_EVENT, RENAMED_TITLE_EVENT, REOPENED_EVENT]
        ) {{
          nodes {{
            type: __typename
            ... on ReopenedEvent {{ {_EVENT} }}
            ... on ReadyForReviewEvent {{ {_EVENT} }}
            ... on ConvertToDraftEvent {{ {_EVENT} }}
            ... on RenamedTitleEvent {{ {_EVENT} previousTitle }}
          }}
        }}
      }}
    }}
  }}
}}"""

REPOSITORIES = f"""query Repositories($owner: String!, $size: Int!, $after: String) {{
  owner: repositoryOwner(login: $owner) {{
    type: __typename
    page: repositories(first: $size, after: $after, ownerAffiliations: [OWNER]) {{
      {_PAGE_INFO} nodes {{ nameWithOwner isArchived openPulls: pullRequests(states: OPEN) {{ totalCount }} }}
    }}
  }}
}}"""

FROM_BRANCH = f"""query FromBranch({_REPOSITORY_VARS}, $branch: String!) {{
  {_REPOSITORY_FIELD} {{
    pullRequests(headRefName: $branch, states: OPEN, first: 100, {_LAST_UPDATED_FIRST}) {{
      nodes {{ number owner: headRepositoryOwner {{ type: __typename login }} }}
    }}
  }}
}}"""

ADDED = f"""query Added({_REPOSITORY_VARS}, $file: String!) {{
  {_REPOSITORY_FIELD} {{ defaultBranchRef {{ target {{ ... on Commit {{
    history(path: $file, first: 100) {{
      nodes {{ committedDate pulls: associatedPullRequests(first: 1) {{ nodes {{ mergedAt }} }} }}
    }}
  }} }} }} }}
}}"""

REWRITE = f"""mutation Rewrite($id: ID!, $body: String!, $isPull: Boolean!, $thread: ID!, $marks: Boolean!) {{
  updateIssueComment(input: {{id: $id, body: $body}}) {{ issueComment {{
    issue @skip(if: $isPull) {{ comments(last: 30) {{ nodes {{ {_WRITTEN} }} }} }}
    pullRequest @include(if: $isPull) {{ comments(last: 30) {{ nodes {{ {_WRITTEN} }} }} }}
  }} }}
  mark: addReaction(input: {{subjectId: $thread, content: HEART}}) @include(if: $marks) {{ clientMutationId }}
}}"""

COMMITS = f"""query Commits({_THREAD_VARS}) {{
  {_REPOSITORY_FIELD} {{ pullRequest(number: $number) {{
    commits(last: 100) {{ nodes {{ commit {{ message author {{ name email user {{ id: databaseId login }} }} }} }} }}
  }} }}
}}"""

SUITES = f"""query Suites({_REPOSITORY_VARS}, $sha: GitObjectID!, $after: String) {{
  {_REPOSITORY_FIELD} {{ commit: object(oid: $sha) {{ ... on Commit {{
    checkSuites(first: 100, after: $after) {{ {_PAGE_INFO} nodes {{ {_SUITE} }} }}
  }} }} }}
}}"""

WORKFLOWS = f"""query Workflows({_REPOSITORY_VARS}, $folder: String!) {{
  {_REPOSITORY_FIELD} {{
    folder: object(expression: $folder) {{ type: __typename ... on Tree {{ entries {{ path }} }} }}
  }}
}}"""

MERGE_STATE = f"""query MergeState({_THREAD_VARS}) {{
  {_REPOSITORY_FIELD} {{ pullRequest(number: $number) {{
    id mergeable isMergeQueueEnabled isInMergeQueue headRefName headRepository {{ id: databaseId }} lastEditedAt
    titleChanges: timelineItems(last: 1, itemTypes: [RENAMED_TITLE_EVENT]) {{
      nodes {{ type: __typename ... on RenamedTitleEvent {{ createdAt }} }}
    }}
    baseChanges: timelineItems(last: 1, itemTypes: [BASE_REF_CHANGED_EVENT, AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT]) {{
      nodes {{
        type: __typename
        ... on BaseRefChangedEvent {{ createdAt }}
        ... on AutomaticBaseChangeSucceededEvent {{ createdAt }}
      }}
    }}
  }} }}
}}"""

ENQUEUE = """mutation Enqueue($id: ID!, $sha: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $sha}) { clientMutationId }
}"""


@cache
def files(count: int) -> str:
    """A query for `count` files. Variables $v0, $v1... are REVISION:PATH, and results have the same names."""
    fields = " ".join(f"v{i}: object(expression: $v{i}) {_BLOB}" for i in range(count))
    return f"query Files({_REPOSITORY_VARS}, {_variables(count)}) {{ {_REPOSITORY_FIELD} {{ {fields} }} }}"


@cache
def checks(count: int) -> str:
    """A query for a page of the checks of `count` commits.

    Variables $v0, $v1... are commit SHAs, and results have the same names.
    """
    page = f"""{{ ... on Commit {{ statusCheckRollup {{ contexts(first: 100, after: $after) {{
      {_PAGE_INFO}
      nodes {{
        ... on CheckRun {{ id: databaseId name conclusion at: completedAt url: detailsUrl checkSuite {{ {_SUITE} }} }}
        ... on StatusContext {{ name: context state reportedAt: createdAt url: targetUrl }}
      }}
    }} }} }} }}"""
    fields = " ".join(f"v{i}: object(oid: $v{i}) {page}" for i in range(count))
    variables = f"{_REPOSITORY_VARS}, {_variables(count, 'GitObjectID')}, $after: String"
    return f"query Checks({variables}) {{ {_REPOSITORY_FIELD} {{ {fields} }} }}"


@cache
def endings(count: int) -> str:
    """A query for `count` threads. Variables $v0, $v1... are numbers, and results have the same names."""
    reviews = f"reviews(last: 20) {{ nodes {{ author {_ACCOUNT} state }} }}"
    of_a_pull = f"... on PullRequest {{ closed closedAt body author {_ACCOUNT} {reviews} }}"
    ending = f"{{ type: __typename ... on Issue {{ closed closedAt }} {of_a_pull} }}"
    fields = " ".join(f"v{i}: issueOrPullRequest(number: $v{i}) {ending}" for i in range(count))
    return f"query Endings({_REPOSITORY_VARS}, {_variables(count, 'Int')}) {{ {_REPOSITORY_FIELD} {{ {fields} }} }}"


@cache
def other_pulls(count: int) -> str:
    """A query for `count` pull requests. Variables $v0, $v1... are numbers, and results have the same names."""
    fields = " ".join(f"v{i}: pullRequest(number: $v{i}) {{ {_OTHER_PULL} }}" for i in range(count))
    return f"query OtherPulls({_REPOSITORY_VARS}, {_variables(count, 'Int')}) {{ {_REPOSITORY_FIELD} {{ {fields} }} }}"


@cache
def closed_issues(count: int) -> str:
    """A query for `count` pull requests. Variables $v0, $v1... are numbers, and results have the same names."""
    issues = (
        f"closingIssuesReferences(first: 10) {{ nodes {{ number closed repository {{ nameWithOwner }} {_LABELS} }} }}"
    )
    fields = " ".join(f"v{i}: pullRequest(number: $v{i}) {{ issues: {issues} }}" for i in range(count))
    return (
        f"query ClosedIssues({_REPOSITORY_VARS}, {_variables(count, 'Int')}) {{ {_REPOSITORY_FIELD} {{ {fields} }} }}"
    )


@cache
def profiles(count: int) -> str:
    """A query for `count` users. Variables $v0, $v1... are logins, and results have the same names."""
    fields = " ".join(f"v{i}: user(login: $v{i}) {{ {_PROFILE} }}" for i in range(count))
    return f"query Profiles({_variables(count)}) {{ {fields} }}"


@cache
def conflicts(count: int) -> str:
    """A query for `count` pull requests. Variables $v0, $v1... are numbers, and results have the same names."""
    fields = " ".join(f"v{i}: pullRequest(number: $v{i}) {{ mergeable }}" for i in range(count))
    return f"query Conflicts({_REPOSITORY_VARS}, {_variables(count, 'Int')}) {{ {_REPOSITORY_FIELD} {{ {fields} }} }}"


def numbered(values: list[T]) -> dict[str, T]:
    return {f"v{i}": value for i, value in enumerate(values)}


def _variables(count: int, kind: str = "String") -> str:
    return ", ".join(f"$v{i}: {kind}!" for i in range(count))
