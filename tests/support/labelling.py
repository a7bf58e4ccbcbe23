"""Annotation queues through GraphQL."""

CREATE = """mutation($size: Int! = 0, $name: String! = "Tone") { createAnnotationQueue(
    name: $name, question: "Is it polite?", choices: [{label: "yes"}, {label: "no"}], size: $size
) { id inclusionProbability progress { traces } } }"""
ADD = "mutation($id: ID!, $ids: [ID!]!) { addTracesToQueue(id: $id, traceIds: $ids) { added alreadyThere leftOut } }"
LABEL = """mutation($id: ID!, $label: String!, $comment: String) {
    labelQueueItem(id: $id, label: $label, comment: $comment) { myAnswer { label comment } } }"""


def plant_queue(caller, trace_id, name, comment):
    """The ids of a new queue and of its one item, which the caller has labelled."""
    queue = caller.query(CREATE, name=name)["createAnnotationQueue"]["id"]
    caller.query(ADD, id=queue, ids=[trace_id])
    item = caller.query("mutation($id: ID!) { nextQueueItem(queue: $id) { id } }", id=queue)["nextQueueItem"]["id"]
    caller.query(LABEL, id=item, label="yes", comment=comment)
    return queue, item
