"""What every report says of replies that ran into their limit of tokens."""


def about_cut_offs(count: int) -> str:
    return (
        f"The limit of tokens cut off {count:,} of its replies; "
        "raise it with ?max_tokens=N after the model's name."
    )
