<?xml version="1.0" encoding="UTF-8"?>
{% macro equal(field, value) %}<ogc:PropertyIsEqualTo><ogc:PropertyName>{{ field }}</ogc:PropertyName><ogc:Literal>{{ value }}</ogc:Literal></ogc:PropertyIsEqualTo>{% endmacro %}
{% macro only(key, drawn_as) %}<ogc:Filter><ogc:And>{{ equal("class", key) }}{{ equal("drawn_as", drawn_as) }}</ogc:And></ogc:Filter>{% endmacro %}
<StyledLayerDescriptor version="1.0.0" xmlns="http://www.opengis.net/sld" xmlns:ogc="http://www.opengis.net/ogc">
  <NamedLayer><Name>damage</Name><UserStyle><FeatureTypeStyle>
{% for one in classes %}
{% set stroke %}<Stroke><CssParameter name="stroke">{{ one.colour }}</CssParameter></Stroke>{% endset %}
    <Rule>
      <Name>{{ one.key }}</Name><Title>{{ one.term }}</Title>
      {{ only(one.key, "outline") }}
      <PolygonSymbolizer>
{% if one.hatch == "solid" %}
        <Fill><CssParameter name="fill">{{ one.colour }}</CssParameter></Fill>
{% else %}
        <Fill><GraphicFill><Graphic><Mark><WellKnownName>{{ marks.get(one.hatch, "shape://times") }}</WellKnownName>{{ stroke }}</Mark><Size>8</Size></Graphic></GraphicFill></Fill>
{% endif %}
        {{ stroke }}
      </PolygonSymbolizer>
    </Rule>
{% if box_count %}
    <Rule>
      <Name>{{ one.key }} box</Name><Title>{{ one.term }}, in boxes</Title>
      {{ only(one.key, "box") }}
      <PolygonSymbolizer>{{ stroke }}</PolygonSymbolizer>
    </Rule>
{% endif %}
{% endfor %}
  </FeatureTypeStyle></UserStyle></NamedLayer>
</StyledLayerDescriptor>
