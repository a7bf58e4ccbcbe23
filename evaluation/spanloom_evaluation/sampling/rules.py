"""The sampling rules. A trace is in the sample if a hash of its id falls below the largest rate that applies."""

TRAITS = "[('prompt', toString(prompt_version)), ('model', toString(model))]"

# What an app was first seen with is not new. Anything else is, through the 24 hours after the hour of its first trace.
NOVELTIES = f"""
    SELECT app, novelty, first_hour + INTERVAL 25 HOUR AS new_until
    FROM (
        SELECT app, novelty, min(hour) AS first_hour, min(first_hour) OVER (PARTITION BY app) AS app_began
        FROM gold.request_hourly_versions FINAL
        ARRAY JOIN {TRAITS} AS novelty
        WHERE project = {{project:String}} AND (notEmpty(model) OR notEmpty(prompt_version))
        GROUP BY app, novelty
    )
    WHERE first_hour > app_began AND notEmpty(novelty.2) AND new_until > {{covers_from:DateTime64(6, 'UTC')}}
"""

# Some apps never export their root. A trace without one gets twenty minutes more for it to come.
ENDED = "ifNull(root_end_time, end_time + INTERVAL 20 MINUTE)"

# Traces with a model call that have changed since the last run, or that were not complete then.
UNDECIDED = f"""
    SELECT trace_id, start_time, {ENDED} AS ended, folded_at, app, prompt_version, model, feedback
    FROM silver.trace_versions FINAL
    WHERE project = {{project:String}} AND start_time >= {{covers_from:DateTime64(6, 'UTC')}}
        AND folded_at >= {{scan_from:DateTime64(6, 'UTC')}} AND notEmpty(calls)
        AND (folded_at > {{folded_until:DateTime64(6, 'UTC')}} OR ended > {{was_complete:DateTime64(6, 'UTC')}})
"""

IS_COMPLETE = "ended <= {complete_until:DateTime64(6, 'UTC')}"
# A clock that is more than a day ahead is not waited for.
IS_WAITING = f"NOT {IS_COMPLETE} AND ended < {{complete_until:DateTime64(6, 'UTC')}} + INTERVAL 1 DAY"

SURVEY = f"""
    SELECT
        minOrNullIf(start_time, {IS_COMPLETE}) AS first_start,
        minOrNullIf(folded_at, {IS_WAITING}) AS waiting_since,
        minOrNullIf(ended, {IS_WAITING}) AS next_end
    FROM ({UNDECIDED})
"""

# A trace whose rate has changed, as by a late thumb, is decided anew whether or not it was in the sample before.
DECIDE = f"""
    INSERT INTO bronze.samples (project, trace_id, start_time, sampled_at, rate, reason, priority)
    WITH
    novelties AS (
        SELECT app, groupArray((novelty, new_until)) AS news FROM ({NOVELTIES}) GROUP BY app
    ),
    decided AS (
        SELECT
            trace_id,
            start_time,
            arrayExists(new -> start_time < new.2 AND has({TRAITS}, new.1), novelties.news) AS is_new,
            greatest(
                ({{sample_rate:Float64}}, 'random'),
                ({{new_version_rate:Float64}} * is_new, 'new_version'),
                ({{thumbs_down_rate:Float64}} * (feedback = 'down'), 'thumbs_down')
            ) AS rule,
            bitShiftRight(sipHash64('sample', trace_id), 11) / pow(2, 53) / rule.1 AS priority
        FROM ({UNDECIDED} AND {IS_COMPLETE}) AS traces
        LEFT JOIN novelties ON traces.app = novelties.app
    ),
    earlier AS (
        SELECT trace_id, rate FROM bronze.samples FINAL
        WHERE project = {{project:String}} AND start_time >= {{first_start:DateTime64(6, 'UTC')}}
    )
    SELECT {{project:String}}, decided.trace_id, start_time, now64(3), rule.1, rule.2, priority
    FROM decided
    LEFT JOIN earlier ON decided.trace_id = earlier.trace_id
    WHERE rule.1 != earlier.rate AND (priority < 1 OR earlier.rate > 0)
    SETTINGS join_use_nulls = 0, async_insert = 0
"""
