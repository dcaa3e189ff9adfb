package main

import (
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/jsii-runtime-go"
)

// addEndpoints lets the functions in a private network reach the services that they use, without a NAT gateway.
func (s *stack) addEndpoints() {
	n := s.settings.Network
	if n == nil {
		return
	}
	for _, service := range n.Endpoints {
		props := &awsec2.CfnVPCEndpointProps{VpcId: &n.VPC, ServiceName: new("com.amazonaws." + *s.Region() + "." + service)}
		if slices.Contains(gatewayEndpoints, service) {
			props.VpcEndpointType, props.RouteTableIds = new("Gateway"), jsii.AnyStrings(n.RouteTables...)
		} else {
			props.VpcEndpointType, props.PrivateDnsEnabled = new("Interface"), new(true)
			props.SubnetIds, props.SecurityGroupIds = jsii.AnyStrings(n.Subnets...), jsii.AnyStrings(*s.endpointGroup(service).AttrGroupId())
		}
		awsec2.NewCfnVPCEndpoint(s.Stack, new("Endpoint-"+service), props)
	}
}

func (s *stack) endpointGroup(service string) awsec2.CfnSecurityGroup {
	const https = 443.0
	var rules []*awsec2.CfnSecurityGroup_IngressProperty
	for _, group := range s.settings.Network.SecurityGroups {
		rules = append(rules, &awsec2.CfnSecurityGroup_IngressProperty{IpProtocol: new("tcp"), FromPort: new(https), ToPort: new(https), SourceSecurityGroupId: &group})
	}
	// Private DNS sends the whole VPC's calls to the endpoint, so its other users must get in too.
	for _, private := range []string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"} {
		rules = append(rules, &awsec2.CfnSecurityGroup_IngressProperty{IpProtocol: new("tcp"), FromPort: new(https), ToPort: new(https), CidrIp: &private})
	}
	return awsec2.NewCfnSecurityGroup(s.Stack, new("EndpointGroup-"+service), &awsec2.CfnSecurityGroupProps{
		GroupDescription: new("HTTPS to the " + service + " endpoint"), VpcId: &s.settings.Network.VPC, SecurityGroupIngress: &rules,
	})
}
