"""Whether a recipe can serve a cohort."""

from cardiopipe.core.bodynet import VITALS
from cardiopipe.core.errors import UserError
from cardiopipe.core.network import ARCHITECTURES
from cardiopipe.core.recipe import Recipe
from cardiopipe.core.schema import Schema

# A recurrent network takes one step for each feature, and its time grows with them.
MOST_STEPS = 256


def require_suitable(name: str, recipe: Recipe, schema: Schema) -> None:
    features, deep, radio = len(schema.features), recipe.encode.deep, recipe.prepare.network
    if radio and not radio.other_features:
        features = len(VITALS)
    if deep and features > MOST_STEPS:
        raise UserError(
            f"Recipe '{name}' cannot serve '{schema.name}': its deep features read up to {MOST_STEPS} "
            f"features, and there are {features:,}. Use the auto recipe, or drop columns."
        )
    for network in recipe.tune.compare:
        kinds = recipe.tune.networks[network]["architecture"]
        modules = {ARCHITECTURES[kind][0] for kind in (kinds if isinstance(kinds, list) else [kinds])}
        if "recurrent" in modules and features > MOST_STEPS and recipe.reduce.use != "always":
            raise UserError(
                f"Recipe '{name}' cannot serve '{schema.name}': its '{network}' network reads the features "
                f"one by one, up to {MOST_STEPS}, and there are {features:,}. Use the auto recipe, "
                f"drop columns, or set recipes.{name}.reduce.use to always."
            )
