def test_a_middle_click_pastes_nothing_that_an_earlier_test_selected(visit):
    with visit() as ui:
        ui.set_content("<textarea>private</textarea>")
        ui.find("textarea").press("ControlOrMeta+a")
    with visit() as ui:
        ui.set_content("<textarea></textarea>")
        ui.find("textarea").click(button="middle")
        assert ui.find("textarea").input_value() == ""
