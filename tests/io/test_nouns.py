import io

import pytest

import rankmix as rx


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("HomeTeam,AwayTeam,winner|x,y,x|y,z,z", "2 games, 3 teams"),
        ("prompt,model_a,model_b,winner|1,x,y,x|2,y,z,z", "2 comparisons on 2 prompts, 3 models"),
        ("judge_model,a,b,winner|j,x,y,x|k,y,z,z", "2 comparisons, 3 items"),
        ("farm,variety,rank|1,x,1|1,y,2|2,y,1|2,x,2", "2 farms, 2 varieties"),
        ("study,gene,rank|s,x,1|s,y,2|t,y,1|t,x,2", "2 studies, 2 genes"),
        ("Precinct,rank1,rank2|P1,x,y|P1,y,x", "2 voters, 2 candidates"),
        ("team,tea,milk,cola|red,1,2,3|red,2,1,3", "2 voters, 3 items"),
    ],
)
def test_a_heading_names_the_items_only_if_its_column_holds_them(text, expected):
    assert rx.read(io.StringIO(text.replace("|", "\n"))).describe().startswith(expected)
