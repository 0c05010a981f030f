//! ICCBot's formats.

use serde_json::{json, to_string};

use super::*;

#[test]
fn what_is_written_is_read_back() {
    let model = to_string(&SAMPLE.component_model()).unwrap();
    let read =
        Summary::from_iccbot(&model, Some(&to_string(&SAMPLE.param_summary()).unwrap())).unwrap();
    assert_eq!(to_string(&read.component_model()).unwrap(), model);
    for name in ["Child", "Listening", "Link"] {
        let again = read.activities.iter().find(|it| it.name == sample(name).name).unwrap();
        assert_eq!((&again.read, again.exported), (&sample(name).read, true));
    }
    assert_eq!(read.activities[0].paths, sample("Direct").paths);
    let paths = serde_json::to_value(SAMPLE.param_summary()).unwrap();
    assert_eq!(
        paths["t.Child"][0]["params"],
        json!(["Bundle-outer", "(", "int-inner", ")", "String-u.Helper.😀"])
    );
    assert_eq!(read.activities[1].paths, sample("Child").paths);
}

#[test]
fn iccbots_noise_is_no_value() {
    let model = json!({"package": "x", "version": "1.0", "components": [
        {"className": "x.Service", "type": "s"},
        {"className": "x.Viewer", "fullValueSet": {
            "actions": {"manifest": ["VIEW"], "recvIntent": ["VIEW", "notEmpty"]},
            "datas": {"hosts": {"manifest": [""], "recvIntent": ["mHost"]}},
            "extras": {"recvIntent": [
                {"name": "id", "type": "long", "id": 7, "parentId": 0, "values": ["-1L", "new long"]},
                {"name": "id", "type": "String", "id": 8, "parentId": 0},
                {"name": "", "type": "Extras", "body": [{"name": "a-b", "type": "dloat"}]},
            ]},
        }},
    ]});
    let paths =
        json!({"x.Viewer": [{"params": ["action", "flags", "Extras-", "(", "float-a-b", ")"]}]});
    let summary = Summary::from_iccbot(&model.to_string(), Some(&paths.to_string())).unwrap();
    let [viewer] = summary.activities.as_slice() else { panic!("{summary:?}") };
    assert!(viewer.exported);
    assert_eq!(lines(&viewer.declared), ["action =VIEW"]);
    assert_eq!(
        lines(&viewer.read),
        ["action =VIEW", "host", "extra a-b float", "extra id String,long =-1"]
    );
    assert_eq!(joined(&viewer.paths[0].inputs), "action,extra a-b");
}

#[test]
fn other_files_are_refused() {
    let model = r#"{"package": "x", "components": [{"className": "x.A"}]}"#;
    let deep = json!({"x.A": [{"params": vec!["("; 99]}]}).to_string();
    for (model, paths, problem) in [
        ("{}", "{}", "no ComponentModel.json: missing field `package`"),
        (model, "[]", "no paramSummary.json"),
        (model, &deep, "nested more than 8 deep"),
    ] {
        let error = Summary::from_iccbot(model, Some(paths)).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
}
