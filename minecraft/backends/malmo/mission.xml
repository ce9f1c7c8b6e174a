<Mission xmlns="http://ProjectMalmo.microsoft.com">
  <About>
    <Summary>Land in the water</Summary>
  </About>
  <ServerSection>
    <ServerInitialConditions>
      <Time>
        <StartTime>6000</StartTime>
        <AllowPassageOfTime>false</AllowPassageOfTime>
      </Time>
      <Weather>clear</Weather>
      <AllowSpawning>false</AllowSpawning>
    </ServerInitialConditions>
    <ServerHandlers>
      <!-- Bedrock, two layers of dirt and one of snow, whose surface is y = 4. -->
      <FlatWorldGenerator generatorString="3;7,2*3,80;1;" forceReset="{new_world}"/>
      <DrawingDecorator>{cuboids}</DrawingDecorator>
      <ServerQuitFromTimeUp timeLimitMs="7000" description="time_up"/>
      <ServerQuitWhenAnyAgentFinishes/>
    </ServerHandlers>
  </ServerSection>
  <AgentSection mode="Survival">
    <Name>Diver</Name>
    <AgentStart>
      <Placement x="{start[0]}" y="{start[1]}" z="{start[2]}" pitch="90" yaw="0"/>
    </AgentStart>
    <AgentHandlers>
      <ObservationFromFullStats/>
      <ObservationFromGrid>
        <Grid name="ground" absoluteCoords="true">
          <min x="{low}" y="3" z="{low}"/>
          <max x="{high}" y="3" z="{high}"/>
        </Grid>
      </ObservationFromGrid>
      <VideoProducer want_depth="false">
        <Width>{picture.width}</Width>
        <Height>{picture.height}</Height>
      </VideoProducer>
      <RewardForMissionEnd rewardForDeath="-1">
        <Reward description="landed" reward="1"/>
      </RewardForMissionEnd>
      {commands}
      <AgentQuitFromTouchingBlockType>
        <Block type="{pool_bed}" description="landed"/>
      </AgentQuitFromTouchingBlockType>
    </AgentHandlers>
  </AgentSection>
</Mission>
